variable "name" {
  description = "Name of the pipeline, with which its resources' names start."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{1,18}[a-z0-9]$", var.name))
    error_message = "name must be 3 to 20 lower-case letters, digits and hyphens, and start with a letter."
  }
}

variable "source_url" {
  description = "Folder or glob to load, such as s3://landing/orders."
  type        = string
  default     = null
}

variable "table_url" {
  description = "Folder of the Delta table."
  type        = string
  default     = null
}

variable "glue_table" {
  description = "Name, as database.table, under which to list the table at table_url in this account's Glue Data Catalog. The database must exist."
  type        = string
  default     = null

  validation {
    condition     = var.glue_table == null ? true : can(regex("^[\\w-]+\\.[\\w-]+$", var.glue_table)) && var.pipelines_file == null
    error_message = "glue_table must be database.table, and goes with table_url. In a pipelines file, give each entry a catalog and a table-location instead."
  }
}

variable "pipelines_file" {
  description = "Path of a local pipelines file, in place of source_url and table_url. It is uploaded to state_url."
  type        = string
  default     = null
}

variable "state_url" {
  description = "Folder of the ledger and schemas, outside every table and used by this deployment alone."
  type        = string
}

variable "image" {
  description = "Image built from Silt's Dockerfile."
  type        = string
}

variable "options" {
  description = "Silt's options by flag name, such as { infer-column-types = true }."
  type        = map(string)
  default     = {}
}

variable "environment" {
  description = "More variables for both containers, such as OTEL_EXPORTER_OTLP_ENDPOINT or those that pipelines_file takes. They are not kept secret."
  type        = map(string)
  default     = {}
}

variable "discovery" {
  description = "How new files are found: notifications or listing."
  type        = string
  default     = "notifications"
}

variable "min_workers" {
  description = "Fewest workers."
  type        = number
  default     = 1
}

variable "max_workers" {
  description = "Most workers."
  type        = number
  default     = 4
}

variable "worker_cpu" {
  description = "Cores of each worker."
  type        = number
  default     = 1
}

variable "worker_memory_mib" {
  description = "Memory of each worker. The platform must offer it with worker_cpu."
  type        = number
  default     = 2048
}

variable "alarm_targets" {
  description = "ARNs of the SNS topics that hear of a backlog or a dead letter."
  type        = list(string)
  default     = []
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
}

variable "vpc_id" {
  description = "VPC in which the containers run."
  type        = string
}

variable "subnet_ids" {
  description = "Private subnets that reach S3, SQS, CloudWatch Logs and the image's registry."
  type        = list(string)
}

variable "bucket_events" {
  description = <<-EOT
    How the source bucket's events reach the pipeline. With eventbridge, the bucket must already send its
    events there. With sns, it must already send them to sns_topic_arn. With replace, the module points the
    bucket at its queue, which removes every other notification of the bucket.
  EOT
  type        = string
  default     = "eventbridge"

  validation {
    condition     = contains(["eventbridge", "sns", "replace"], var.bucket_events)
    error_message = "bucket_events must be eventbridge, sns or replace."
  }
}

variable "sns_topic_arn" {
  description = "Topic that receives the source bucket's events."
  type        = string
  default     = null

  validation {
    condition     = (var.sns_topic_arn != null) == (var.bucket_events == "sns")
    error_message = "sns_topic_arn and bucket_events = \"sns\" go together."
  }
}

variable "kms_key_arns" {
  description = "Customer-managed keys with which the buckets are encrypted."
  type        = list(string)
  default     = []
}
