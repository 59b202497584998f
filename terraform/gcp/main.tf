terraform {
  required_version = ">= 1.9"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

module "pipeline" {
  source = "../pipeline"

  url_pattern       = "gs://(?P<bucket>[a-z0-9._-]+)"
  url_example       = "gs://BUCKET/PATH"
  source_url        = var.source_url
  table_url         = var.table_url
  state_url         = var.state_url
  options           = var.options
  discovery         = var.discovery
  min_workers       = var.min_workers
  max_workers       = var.max_workers
  worker_memory_mib = var.worker_memory_mib

  queues = {
    publish = google_pubsub_topic.queue["files"].id
    receive = google_pubsub_subscription.queue["files"].id
    events  = try(google_pubsub_subscription.queue["events"].id, null)
  }
}
