# The least that each of Alertmanager's integrations needs. No address here exists.
route: {receiver: webhook}
receivers:
  - {name: discord, discord_configs: [{webhook_url: "https://example.invalid/hook"}]}
  - {name: email, email_configs: [{to: a@example.invalid, from: b@example.invalid, smarthost: "example.invalid:25"}]}
  - {name: incidentio, incidentio_configs: [{url: "https://example.invalid/hook", alert_source_token: token}]}
  - {name: jira, jira_configs: [{api_url: "https://example.invalid/", project: P, issue_type: Bug}]}
  - {name: mattermost, mattermost_configs: [{webhook_url: "https://example.invalid/hook"}]}
  - {name: msteams, msteams_configs: [{webhook_url: "https://example.invalid/hook"}]}
  - {name: msteamsv2, msteamsv2_configs: [{webhook_url: "https://example.invalid/hook"}]}
  - {name: opsgenie, opsgenie_configs: [{api_key: key}]}
  - {name: pagerduty, pagerduty_configs: [{routing_key: key}]}
  - {name: pushover, pushover_configs: [{user_key: key, token: token}]}
  - {name: rocketchat, rocketchat_configs: [{token: token, token_id: id}]}
  - {name: slack, slack_configs: [{api_url: "https://example.invalid/hook"}]}
  - {name: sns, sns_configs: [{topic_arn: "arn:aws:sns:us-east-1:1:t", sigv4: {region: us-east-1}}]}
  - {name: telegram, telegram_configs: [{bot_token: token, chat_id: 1}]}
  - {name: victorops, victorops_configs: [{api_key: key, routing_key: key}]}
  - {name: webex, webex_configs: [{room_id: room, http_config: {authorization: {credentials: token}}}]}
  - {name: webhook, webhook_configs: [{url: "https://example.invalid/hook"}]}
  - {name: wechat, wechat_configs: [{api_secret: secret, corp_id: id}]}
