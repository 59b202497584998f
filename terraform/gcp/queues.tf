resource "google_pubsub_topic" "queue" {
  for_each = module.pipeline.receivers

  project      = var.project
  name         = "${var.name}-${each.key}"
  kms_key_name = var.kms_key_name
  labels       = var.tags
}

resource "google_pubsub_subscription" "queue" {
  for_each = module.pipeline.receivers

  project              = var.project
  name                 = "${var.name}-${each.key}"
  topic                = google_pubsub_topic.queue[each.key].id
  ack_deadline_seconds = 60
  labels               = var.tags

  expiration_policy {
    ttl = "" # Never.
  }

  retry_policy {
    minimum_backoff = "10s"
    maximum_backoff = "600s"
  }

  dead_letter_policy {
    dead_letter_topic     = google_pubsub_topic.dead[each.key].id
    max_delivery_attempts = 20
  }
}

resource "google_pubsub_topic" "dead" {
  for_each = module.pipeline.receivers

  project      = var.project
  name         = "${var.name}-${each.key}-dead"
  kms_key_name = var.kms_key_name
  labels       = var.tags
}

# A topic without a subscription keeps nothing.
resource "google_pubsub_subscription" "dead" {
  for_each = module.pipeline.receivers

  project                    = var.project
  name                       = "${var.name}-${each.key}-dead"
  topic                      = google_pubsub_topic.dead[each.key].id
  message_retention_duration = "${14 * 24 * 3600}s"
  labels                     = var.tags

  expiration_policy {
    ttl = ""
  }
}

# Pub/Sub moves dead letters under its own identity, and without these grants it moves none.

data "google_project" "this" {
  project_id = var.project
}

locals {
  pubsub_agent = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
}

resource "google_pubsub_subscription_iam_member" "take_dead_letters" {
  for_each = google_pubsub_subscription.queue

  project      = var.project
  subscription = each.value.name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}

resource "google_pubsub_topic_iam_member" "publish_dead_letters" {
  for_each = google_pubsub_topic.dead

  project = var.project
  topic   = each.value.name
  role    = "roles/pubsub.publisher"
  member  = local.pubsub_agent
}
