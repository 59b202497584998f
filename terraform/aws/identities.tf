locals {
  object_actions = {
    read  = ["s3:GetObject"]
    clean = ["s3:GetObject", "s3:DeleteObject"]
    write = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
    check = ["s3:PutObject"]
  }

  key_actions = {
    notifier = ["kms:Decrypt"]
    worker   = ["kms:Decrypt", "kms:GenerateDataKey"]
  }

  statements = { for container, access in module.pipeline.access : container => concat(
    [for name, level in access : {
      Action   = local.object_actions[level]
      Resource = ["${local.bucket_arns[name]}/${module.pipeline.locations[name].prefix}*"]
    }],
    # A worker that cleans the source first checks, with an object of its own, that a delete honours its condition.
    [for name, level in access : {
      Action   = local.object_actions.check
      Resource = ["${local.bucket_arns[name]}/${module.pipeline.locations[name].prefix}_silt_delete_check_*"]
    } if level == "clean"],
    # With no condition on the prefix: S3 says "denied" of a missing object unless the caller may list the bucket.
    [{ Action = ["s3:ListBucket"], Resource = distinct(concat(
      [for name in keys(access) : local.bucket_arns[name]],
      [for folder in module.pipeline.folders : "arn:${local.partition}:s3:::${folder.bucket}" if folder.container == container],
    )) }],
    [for queue, receiver in module.pipeline.receivers : {
      Action   = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility", "sqs:GetQueueAttributes"]
      Resource = [aws_sqs_queue.queue[queue].arn]
    } if receiver == container],
    container == "notifier" ? [{ Action = ["sqs:SendMessage", "sqs:GetQueueAttributes"], Resource = [aws_sqs_queue.queue["files"].arn] }] : [],
    var.pipelines_file == null ? local.glue_statements[container] : [],
    length(var.kms_key_arns) > 0 ? [{ Action = local.key_actions[container], Resource = var.kms_key_arns }] : [],
  ) }

  folder_grants = { for container in keys(module.pipeline.access) : container => flatten([for folder in module.pipeline.folders : [
    for level, objects in merge({ (folder.level) = "*" }, folder.level == "clean" ? { check = "_silt_delete_check_*" } : {}) :
    { level = level, arn = "arn:${local.partition}:s3:::${folder.bucket}/${folder.prefix}${objects}" }
  ] if folder.container == container]) }

  # A role's inline policies hold 10,240 characters in all, too few for a large pipelines file. So its folders go in managed
  # policies, which hold 6,144 each: as many as fit at the longest ARN's length, less room for the actions.
  folder_policies = merge([for container, grants in local.folder_grants : {
    for i, chunk in chunklist(grants, floor(5700 / max(1, [for grant in grants : length(jsonencode(grant.arn)) + 1]...))) :
    "${container}-${i}" => { container = container, arns = { for grant in chunk : grant.level => grant.arn... } }
  }]...)

  trust_tasks = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
      Action    = "sts:AssumeRole"
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
  })

  # An image in ECR is pulled with the execution role; any other must be public.
  ecr = regexall("^(?P<account>\\d{12})\\.dkr\\.ecr\\.(?P<region>[a-z0-9-]+)\\.[^/]+/(?P<repository>[^:@]+)", var.image)
}

resource "aws_iam_role" "container" {
  for_each = module.pipeline.access

  name               = "${var.name}-${each.key}"
  assume_role_policy = local.trust_tasks
  tags               = var.tags
}

resource "aws_iam_role_policy" "container" {
  for_each = module.pipeline.access

  name = "silt"
  role = aws_iam_role.container[each.key].name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for statement in local.statements[each.key] : merge({ Effect = "Allow" }, statement)]
  })
}

resource "aws_iam_policy" "folders" {
  for_each = local.folder_policies

  name = "${var.name}-${each.key}"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for level, arns in each.value.arns : { Effect = "Allow", Action = local.object_actions[level], Resource = arns }]
  })
  tags = var.tags
}

resource "aws_iam_role_policy_attachment" "folders" {
  for_each = local.folder_policies

  role       = aws_iam_role.container[each.value.container].name
  policy_arn = aws_iam_policy.folders[each.key].arn
}

resource "aws_iam_role" "execution" {
  name               = "${var.name}-execution"
  assume_role_policy = local.trust_tasks
  tags               = var.tags
}

resource "aws_iam_role_policy" "execution" {
  name = "silt"
  role = aws_iam_role.execution.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [{ Effect = "Allow", Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = "${aws_cloudwatch_log_group.containers.arn}:*" }],
      [for image in local.ecr : { Effect = "Allow", Action = ["ecr:GetAuthorizationToken"], Resource = "*" }],
      [for image in local.ecr : {
        Effect   = "Allow"
        Action   = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
        Resource = "arn:${local.partition}:ecr:${image.region}:${image.account}:repository/${image.repository}"
      }],
    )
  })
}
