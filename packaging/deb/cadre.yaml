# The configuration of cadre.service: see /usr/share/doc/cadre/docs/configuration.md.
# Keys go in cadre.env. After a change: systemctl restart cadre

#public_url: https://cadre.example.com
#limits:
#  team_concurrency: 25
