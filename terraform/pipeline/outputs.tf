output "locations" {
  description = "Each folder's bucket, prefix and any account, by its part in the pipeline."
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

output "args" {
  description = "For each container, the arguments of the program of the same name."
  value = { for container, flags in local.flags :
    container => concat([var.source_url, var.table_url], [for name, value in flags : "--${name}=${value}"])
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
