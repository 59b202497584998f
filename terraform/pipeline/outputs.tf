output "locations" {
  description = "Each folder's bucket, prefix and any account, by its part in the pipeline. With a pipelines file, only the state."
  value       = local.parsed

  precondition {
    condition     = alltrue([for parsed in local.parsed : parsed != null])
    error_message = "Write each location as ${var.url_example}. These are not: ${join(", ", [for name, parsed in local.parsed : name if parsed == null])}."
  }
}

output "access" {
  description = "For each container, what it may do in each of the locations: read, clean (read and delete) or write."
  value       = local.access
}

output "grants" {
  description = "The same as one map, for clouds that take a resource for each."
  value = merge([for container, access in local.access : {
    for location, level in access : "${container}-${location}" => { container = container, location = location, level = level }
  }]...)
}

output "file" {
  description = "The pipelines file to upload into the state's bucket, under the key `pipelines`. Empty without one."
  value       = local.has_file ? { pipelines = { key = "${try(local.parsed.state.prefix, "")}${local.file_name}", content = local.text } } : {}
}

output "folders" {
  description = "The access that follows from the pipelines file: container, level, account, bucket and prefix, with no repeats."
  value       = local.folders

  precondition {
    condition     = !local.has_file || length(local.names) > 0
    error_message = "pipelines_file has no entries. List them under `pipelines:`, each with a source and a table."
  }

  precondition {
    condition     = length(local.unset_variables) == 0
    error_message = "pipelines_file takes variables that are unset or empty in environment: ${join(", ", local.unset_variables)}."
  }

  precondition {
    condition     = length(local.merged_too_deep) == 0
    error_message = "The module follows merge keys (<<) three deep. These go deeper: ${join(", ", local.merged_too_deep)}."
  }

  precondition {
    condition     = length(local.overruled) == 0
    error_message = "The module decides these, so leave them out of the defaults of pipelines_file: ${join(", ", local.overruled)}. An entry may have a checkpoint-location of its own."
  }

  precondition {
    condition     = length(local.located) == length(local.uses)
    error_message = "Write each location in pipelines_file as ${var.url_example}. With glue://, a table's is its table-location. These are missing, relative or elsewhere: ${join(", ", [for name, parsed in local.file_parsed : name if parsed == null])}."
  }

  precondition {
    condition     = length(local.tables_around_state) == 0
    error_message = "state_url must be outside every table, where another engine's VACUUM could delete it. It is inside ${join(", ", local.tables_around_state)}."
  }
}

output "named_tables" {
  description = "Each table that is in a catalog: the catalog's URL, and the table's name, which may have captures."
  value = concat(
    var.table_name == null ? [] : [var.table_name],
    [for entry in local.entries : { catalog = entry.catalog, name = entry.table } if entry.catalog != ""],
  )
}

output "sources" {
  description = "Each bucket with sources: its outermost source folders, and the folder common to them for when a cloud takes too few filters."
  # A lone source has a fixed key, since its bucket's name may not be known before the apply.
  value = merge(local.file_sources, { for name, source in local.parsed : name => {
    account  = try(source.account, "")
    bucket   = try(source.bucket, "")
    prefixes = [try(source.prefix, "")]
    common   = try(source.prefix, "")
  } if name == "source" })
}

output "args" {
  description = "For each container, the arguments of the program of the same name."
  value = { for container, flags in local.flags :
    container => concat(local.has_file ? ["--pipelines=${local.file_url}"] : [var.source_url, var.table_name == null ? var.table_url : var.table_name.name], [for name, value in flags : "--${name}=${value}"])
  }
}

output "replicas" {
  description = "For each container, the fewest and most that run."
  value = {
    notifier = { min = 1, max = 1 }
    worker   = { min = var.min_workers, max = var.max_workers }
  }
}

output "receivers" {
  description = "For each queue, the container that reads it."
  value       = merge({ files = "worker" }, var.discovery == "notifications" ? { events = "notifier" } : {})
}

output "port" {
  description = "Port of /healthz, /readyz and /metrics."
  value       = local.port
}
