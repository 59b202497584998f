# Workers register a table and keep its columns current. The notifier only looks it up.

locals {
  glue_actions = {
    notifier = ["glue:GetDatabase", "glue:GetTable"]
    worker   = ["glue:GetDatabase", "glue:GetTable", "glue:CreateTable", "glue:UpdateTable"]
  }

  glue_tables = [for table in module.pipeline.named_tables : {
    # A capture can be any name.
    parts   = split(".", replace(lower(table.name), "/\\{[^}]*\\}/", "*"))
    account = try(regex("^glue://(\\d{12})", table.catalog)[0], null)
    region  = try(regex("[?&]region=([a-z0-9-]+)", table.catalog)[0], null)
  } if startswith(table.catalog, "glue://")]

  # Glue wants each action allowed on the table, and on the database and catalog above it.
  glue_resources = flatten([for table in local.glue_tables : [
    for name in ["catalog", "database/${table.parts[0]}", "table/${join("/", table.parts)}"] :
    { name = name, account = table.account, region = table.region }
  ]])

  glue_statements = { for container, actions in local.glue_actions : container => [
    for chunk in local.glue_chunks : { Action = actions, Resource = [for resource in chunk :
      "arn:${local.partition}:glue:${coalesce(resource.region, data.aws_region.current.region)}:${coalesce(resource.account, local.account)}:${resource.name}"
    ] }
  ] }

  # As many as fit a managed policy. An ARN has at most 60 characters beside its name.
  glue_chunks = chunklist(distinct(local.glue_resources), floor(5900 / (60 + max(0, [for resource in local.glue_resources : length(resource.name)]...))))

  # One table's statement is in the role's own policy.
  glue_policies = var.pipelines_file == null ? {} : merge([for container in keys(local.glue_actions) : {
    for i in range(length(local.glue_chunks)) : "${container}-glue-${i}" => { container = container, index = i }
  }]...)
}

resource "aws_iam_policy" "glue" {
  for_each = local.glue_policies

  name = "${var.name}-${each.key}"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [merge({ Effect = "Allow" }, local.glue_statements[each.value.container][each.value.index])]
  })
  tags = var.tags
}

resource "aws_iam_role_policy_attachment" "glue" {
  for_each = local.glue_policies

  role       = aws_iam_role.container[each.value.container].name
  policy_arn = aws_iam_policy.glue[each.key].arn
}
