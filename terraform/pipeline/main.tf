# What a pipeline is on any cloud: where it reads and writes, and how its containers are started.

terraform {
  required_version = ">= 1.9"
}

locals {
  port = 8080

  # The folders that workers write to. Those of a pipelines file are in file.tf.
  written_urls = local.has_file ? { state = var.state_url } : { for name, url in {
    table       = var.table_url
    state       = var.state_url
    schemas     = lookup(var.options, "schema-location", "")
    bad_records = lookup(var.options, "bad-records-path", "")
    archive     = lookup(var.options, "clean-source-move-destination", "")
  } : name => url if url != "" || contains(["table", "state"], name) }

  urls = merge(local.written_urls, local.has_file ? {} : { source = var.source_url })

  # The prefix is the folder above any glob, capture or URL parameter: "" or a path that ends in "/".
  folder_pattern = "^${var.url_pattern}/(?P<prefix>(?:[^/*?\\[{]+/)*)"
  parameters     = "/\\?[A-Za-z_][A-Za-z0-9_]*=.*$/"

  parsed = { for name, url in local.urls : name => try(regex(local.folder_pattern, "${trimsuffix(replace(url, local.parameters, ""), "/")}/"), null) }

  cleans_source = lower(lookup(var.options, "clean-source", "off")) != "off"

  access = {
    notifier = { for name in keys(local.urls) : name => "read" if contains(["source", "table", "state"], name) }
    worker   = { for name in keys(local.urls) : name => name != "source" ? "write" : local.cleans_source ? "clean" : "read" }
  }

  file_name    = "pipelines.yaml"
  state_folder = replace(var.state_url, local.parameters, "")
  file_url     = "${trimsuffix(local.state_folder, "/")}/${local.file_name}${trimprefix(var.state_url, local.state_folder)}"

  # A flag beats the file's defaults, so the module's own defaults stay out where the file has one.
  log_format = contains(keys(local.settings.defaults), "logformat") ? {} : { log-format = "json" }

  # The rest is room for what the limit does not count, such as the program itself.
  memory_limit = contains(keys(local.settings.defaults), "memorylimit") ? {} : { memory-limit = "${floor(var.worker_memory_mib * 0.75)}MiB" }

  catalog = var.table_name == null ? {} : { catalog = var.table_name.catalog, table-location = var.table_url }

  options = merge(local.log_format, var.options, local.catalog, { checkpoint-location = var.state_url, http = ":${local.port}" })

  # What the file's defaults can't say, because a flag or the way the containers run has settled it.
  overruled = [for name in ["checkpoint-location", "drain", "http", "notifications", "once", "queue", "watch", "webhook-token"] :
    name if contains(keys(local.settings.defaults), replace(name, "-", ""))
  ]

  flags = {
    notifier = merge(
      local.options,
      { queue = var.queues.publish },
      var.discovery == "notifications" ? { notifications = var.queues.events } : {},
    )
    worker = merge(local.memory_limit, local.options, { queue = var.queues.receive })
  }
}
