name: licence-reader
description: Reads one licence and returns its terms.
model: reader        # defined in cadre.yaml
budget: {cap_usd: 20, period: month, max_task_usd: 0.25}
handoffs: false
system: |
  You read one software licence. Report what it says by calling submit_output.
structured_output_required: true
output_schema:
  type: object
  additionalProperties: false
  required: [name, summary, must_share_source, must_keep_notices, grants_patents, disclaims_warranty]
  properties:
    # Without the length limits, a small model may run on until its reply is cut off.
    name: {type: string, maxLength: 80, description: The licence's name and version.}
    summary: {type: string, maxLength: 300, description: "What it allows and what it requires, in two sentences."}
    must_share_source: {type: boolean, description: Whoever distributes a changed version must offer its source code under the same licence.}
    must_keep_notices: {type: boolean, description: Copies must keep the copyright notices.}
    grants_patents: {type: boolean, description: It expressly grants a patent licence.}
    disclaims_warranty: {type: boolean, description: It says that there is no warranty.}
