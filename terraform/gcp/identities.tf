locals {
  object_roles = {
    read  = "roles/storage.objectViewer"
    clean = "roles/storage.objectUser" # No predefined role deletes without also creating.
    write = "roles/storage.objectUser"
  }

  members = { for name, account in google_service_account.container : name => "serviceAccount:${account.email}" }
}

resource "google_service_account" "container" {
  for_each = module.pipeline.access

  project      = var.project
  account_id   = "${var.name}-${each.key}"
  display_name = "Silt ${each.key} of ${var.name}"
}

resource "google_storage_bucket_iam_member" "objects" {
  for_each = module.pipeline.grants

  bucket = module.pipeline.locations[each.value.location].bucket
  role   = local.object_roles[each.value.level]
  member = local.members[each.value.container]

  # Listing is a right on the bucket itself, and cannot be held to a prefix.
  condition {
    title = "${var.name}-${each.key}"
    expression = format(
      "resource.name == %[1]q || resource.name.startsWith(%[2]q)",
      "projects/_/buckets/${module.pipeline.locations[each.value.location].bucket}",
      "projects/_/buckets/${module.pipeline.locations[each.value.location].bucket}/objects/${module.pipeline.locations[each.value.location].prefix}",
    )
  }
}

resource "google_pubsub_topic_iam_member" "publish_files" {
  project = var.project
  topic   = google_pubsub_topic.queue["files"].name
  role    = "roles/pubsub.publisher"
  member  = local.members.notifier
}

resource "google_pubsub_subscription_iam_member" "receive" {
  for_each = module.pipeline.receivers

  project      = var.project
  subscription = google_pubsub_subscription.queue[each.key].name
  role         = "roles/pubsub.subscriber"
  member       = local.members[each.value]
}
