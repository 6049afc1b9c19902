package webhook

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
)

const inboxLink = "<https://cadre.example.com/console/inbox|Open the inbox>"

var (
	active = regexp.MustCompile(`[<>]|[@#][\w!]|://|\]\(|\w\.[a-z]|[\x00-\x08\x1b\x{202e}]`)
	pieces = rapid.SampledFrom([]string{
		"<!channel>", "<@U123>", "<!subteam^S1>", "@here", "@", "#general", "<https://other.example|Open the inbox>", "https:", "//", "other", ".", "example",
		"[inbox]", "(x)", "&lt;", "&", "\u200b", "\u202e", "\x1b", "\n", " ", "\xff", strings.Repeat("é<", 900),
	})
)

func TestNoTextOfAModelsMentionsOrLinks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "words"), "")
		args, _ := plainjson.Marshal(map[string]string{"prompt": words, "command": words, "commits": words})
		data := api.WebhookData{
			AgentName: words, Message: words, Result: words, ConsumedMicroUSD: new(int64(1)), InboxURL: "https://cadre.example.com/console/inbox",
			Card: &api.WebhookCard{ID: "crd_1", Title: words, Note: words},
			Action: rapid.SampledFrom([]*api.PendingAction{
				nil, {Kind: api.PendingQuestion, Args: args}, {Name: "bash", Args: args}, {Name: "git_push", Args: args}, {Name: words, Args: args},
			}).Draw(t, "action"),
		}
		message := slackMessageOf(api.WebhookEvent{Type: rapid.SampledFrom(eventTypes).Draw(t, "type"), Data: data})
		texts := []string{message.Text}
		for _, block := range message.Blocks {
			texts = append(texts, block.Text.Text)
		}
		for _, text := range texts {
			if found := active.FindString(strings.Replace(text, inboxLink, "", 1)); found != "" {
				t.Fatalf("%q is active in %q", found, text)
			}
			if count := utf8.RuneCountInString(text); count == 0 || count > 3000 || !utf8.ValidString(text) {
				t.Fatalf("Slack would refuse %q", text)
			}
		}
	})
}

func TestASlackMessageReadsPlainly(t *testing.T) {
	body, _ := plainjson.Marshal(slackMessageOf(api.WebhookEvent{Type: api.WebhookCardBlocked, Data: api.WebhookData{
		AgentName: "writer", Message: "Is *this* 2.0 & final?", Card: &api.WebhookCard{ID: "crd_1", Title: "Write it"}, InboxURL: "https://cadre.example.com/console/inbox",
	}}))
	const footer = inboxLink + " · `cadre board unblock crd_1 --message \\\"…\\\"`"
	want := `{"text":"A card of writer is blocked\n` + footer + `","blocks":[` +
		`{"type":"section","text":{"type":"mrkdwn","text":"*A card of writer is blocked*","verbatim":true}},` +
		`{"type":"section","text":{"type":"plain_text","text":"Write it\n\nIs *this* 2.0 &amp; final?"}},` +
		`{"type":"section","text":{"type":"mrkdwn","text":"` + footer + `","verbatim":true}}],"unfurl_links":false,"unfurl_media":false}`
	if string(body) != want {
		t.Errorf("got  %s\nwant %s", body, want)
	}
}
