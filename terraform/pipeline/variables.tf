variable "url_pattern" {
  description = "Matches the start of a location on this cloud, up to its path, and captures `bucket` and any `account`."
  type        = string
}

variable "url_example" {
  description = "A location on this cloud, for error messages."
  type        = string
}

variable "source_url" {
  description = "Folder or glob to load."
  type        = string
}

variable "table_url" {
  description = "Folder of the Delta table."
  type        = string
}

variable "table_name" {
  description = "The catalog that lists the table at table_url, and its name there."
  type        = object({ catalog = string, name = string })
  default     = null
}

variable "pipelines_file" {
  description = "Path of a pipelines file."
  type        = string

  validation {
    condition     = (var.source_url == null) == (var.pipelines_file != null) && (var.table_url == null) == (var.pipelines_file != null)
    error_message = "Give either source_url and table_url, for one table, or pipelines_file, for many."
  }

  validation {
    condition     = var.pipelines_file == null ? true : fileexists(var.pipelines_file)
    error_message = "pipelines_file must be a file on the machine that runs Terraform, such as \"$${path.module}/pipelines.yaml\"."
  }
}

variable "environment" {
  description = "The containers' variables."
  type        = map(string)
}

variable "state_url" {
  description = "Folder of the ledger and schemas."
  type        = string

  validation {
    condition     = var.table_url == null ? true : !startswith("${var.state_url}/", "${trimsuffix(split("?", var.table_url)[0], "/")}/")
    error_message = "state_url must be outside table_url, where another engine's VACUUM could delete it."
  }
}

variable "options" {
  description = "Silt's options, by flag name."
  type        = map(string)

  validation {
    condition     = alltrue([for name in keys(var.options) : can(regex("^[a-z]+(-[a-z]+)*$", name))])
    error_message = "Name each of the options as its flag, without the dashes in front: schema-hints, not cloudFiles.schemaHints."
  }

  validation {
    condition = length(setintersection(keys(var.options), [
      "checkpoint-location", "config", "drain", "http", "notifications", "once", "pipelines", "queue", "watch", "webhook-token",
    ])) == 0
    error_message = "The module decides checkpoint-location (see state_url), config, drain, http, notifications, once, pipelines (see pipelines_file), queue, watch and webhook-token: leave them out of options."
  }

  validation {
    condition     = length(setintersection(keys(var.options), concat(["catalog-credential", "catalog-token"], var.pipelines_file == null ? ["catalog", "table-location"] : []))) == 0
    error_message = "Options are not kept secret, so leave out catalog-token and catalog-credential. With table_url, also leave out catalog and table-location: on AWS, glue_table sets them."
  }
}

variable "discovery" {
  description = "How new files are found."
  type        = string

  validation {
    condition     = contains(["notifications", "listing"], var.discovery)
    error_message = "discovery must be notifications or listing."
  }
}

variable "min_workers" {
  description = "Fewest workers."
  type        = number

  validation {
    condition     = var.min_workers >= 1
    error_message = "min_workers must be at least 1: workers also look after the table while no files arrive."
  }
}

variable "max_workers" {
  description = "Most workers."
  type        = number

  validation {
    condition     = var.max_workers >= var.min_workers
    error_message = "max_workers must be at least min_workers."
  }
}

variable "worker_memory_mib" {
  description = "Memory of a worker's container."
  type        = number
}

variable "queues" {
  description = "The queue of files as its sender and its receivers name it, and the queue of bucket events."
  type        = object({ publish = string, receive = string, events = optional(string) })
}
