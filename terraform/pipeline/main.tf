# What a pipeline is on any cloud: where it reads and writes, and how its containers are started.

terraform {
  required_version = ">= 1.9"
}

locals {
  port = 8080

  # The folders that workers write to.
  written_urls = { for name, url in {
    table       = var.table_url
    state       = var.state_url
    schemas     = lookup(var.options, "schema-location", "")
    bad_records = lookup(var.options, "bad-records-path", "")
    archive     = lookup(var.options, "clean-source-move-destination", "")
  } : name => url if url != "" || contains(["table", "state"], name) }

  urls = merge(local.written_urls, { source = var.source_url })

  # The prefix is the folder above any glob or URL parameter: "" or a path that ends in "/".
  parsed = { for name, url in local.urls : name => try(regex(
    "^${var.url_pattern}/(?P<prefix>(?:[^/*?\\[{]+/)*)",
    "${trimsuffix(replace(url, "/\\?[A-Za-z_][A-Za-z0-9_]*=.*$/", ""), "/")}/",
  ), null) }

  cleans_source = lower(lookup(var.options, "clean-source", "off")) != "off"

  access = {
    notifier = { source = "read", table = "read", state = "read" }
    worker   = merge({ for name in keys(local.written_urls) : name => "write" }, { source = local.cleans_source ? "clean" : "read" })
  }

  options = merge({ log-format = "json" }, var.options, { checkpoint-location = var.state_url, http = ":${local.port}" })

  flags = {
    notifier = merge(
      local.options,
      { queue = var.queues.publish },
      var.discovery == "notifications" ? { notifications = var.queues.events } : {},
    )
    worker = merge(
      # The rest is room for what the limit does not count, such as the program itself.
      { memory-limit = "${floor(var.worker_memory_mib * 0.75)}MiB" },
      local.options,
      { queue = var.queues.receive },
    )
  }
}
