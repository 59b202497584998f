# A bucket may have many notifications, so this one leaves its others as they are.

locals {
  notified = var.discovery == "notifications" ? 1 : 0
}

data "google_storage_project_service_account" "source" {
  count = local.notified

  project = coalesce(var.source_project, var.project)
}

resource "google_pubsub_topic_iam_member" "publish_events" {
  count = local.notified

  project = var.project
  topic   = google_pubsub_topic.queue["events"].name
  role    = "roles/pubsub.publisher"
  member  = "serviceAccount:${data.google_storage_project_service_account.source[0].email_address}"
}

resource "google_storage_notification" "created" {
  count = local.notified

  bucket             = module.pipeline.locations.source.bucket
  object_name_prefix = module.pipeline.locations.source.prefix
  topic              = google_pubsub_topic.queue["events"].id
  event_types        = ["OBJECT_FINALIZE"]
  payload_format     = "JSON_API_V1"

  depends_on = [google_pubsub_topic_iam_member.publish_events, google_pubsub_subscription.queue]
}
