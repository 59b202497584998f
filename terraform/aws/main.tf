terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

module "pipeline" {
  source = "../pipeline"

  url_pattern       = "s3://(?P<bucket>[a-z0-9._-]+)"
  url_example       = "s3://BUCKET/PATH"
  source_url        = var.source_url
  table_url         = var.table_url
  table_name        = var.glue_table == null ? null : { catalog = "glue://", name = var.glue_table }
  pipelines_file    = var.pipelines_file
  environment       = local.environment
  state_url         = var.state_url
  options           = var.options
  discovery         = var.discovery
  min_workers       = var.min_workers
  max_workers       = var.max_workers
  worker_memory_mib = var.worker_memory_mib

  queues = {
    publish = aws_sqs_queue.queue["files"].url
    receive = aws_sqs_queue.queue["files"].url
    events  = try(aws_sqs_queue.queue["events"].url, null)
  }
}

data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

data "aws_region" "current" {}

locals {
  account     = data.aws_caller_identity.current.account_id
  partition   = data.aws_partition.current.partition
  bucket_arns = { for name, location in module.pipeline.locations : name => "arn:${local.partition}:s3:::${location.bucket}" }
}

resource "aws_s3_object" "file" {
  for_each = module.pipeline.file

  bucket       = module.pipeline.locations.state.bucket
  key          = each.value.key
  content      = each.value.content
  content_type = "application/yaml"

  # Running containers take up the file at once, so what a new entry needs comes first.
  depends_on = [
    aws_iam_role_policy.container, aws_iam_role_policy_attachment.folders, aws_iam_role_policy_attachment.glue,
    aws_cloudwatch_event_target.created, aws_s3_bucket_notification.created,
  ]
}
