tests:
  - name: labels are read from your own span and resource attributes
    rules:
      labels:
        name: [service.name]
        prompt_version: [app.prompt_sha]
        tenant: [app.workspace, app.organisation] # The first that is there.
        user: [app.member]
        conversation: [app.thread]
    resource: { service.name: billing-bot, app.organisation: northwind }
    spans:
      - name: agent.run
        attributes: { app.member: 2207, app.thread: t-88 }
        children:
          - { name: llm.call, attributes: { model: gpt-4o, app.prompt_sha: 9f2c1ab } }
    expect: { name: billing-bot, prompt_version: 9f2c1ab, tenant: northwind, user: 2207, conversation: t-88 }
