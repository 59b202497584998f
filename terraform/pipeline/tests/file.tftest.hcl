variables {
  url_pattern       = "s3://(?P<bucket>[a-z0-9._-]+)"
  url_example       = "s3://BUCKET/PATH"
  source_url        = null
  table_url         = null
  pipelines_file    = "tests/feeds.yaml"
  environment       = { LANDING = "s3://landing", PARTNER = "s3://partner", LAKE = "s3://lake" }
  state_url         = "s3://lake/state/?ssetype=aws:kms"
  options           = {}
  discovery         = "listing"
  min_workers       = 1
  max_workers       = 2
  worker_memory_mib = 2048
  queues            = { publish = "topic", receive = "subscription" }
}

run "access_follows_from_the_file" {
  assert {
    condition = output.args.worker == [
      "--pipelines=s3://lake/state/pipelines.yaml?ssetype=aws:kms", "--checkpoint-location=s3://lake/state/?ssetype=aws:kms",
      "--http=:8080", "--log-format=json", "--memory-limit=1536MiB", "--queue=subscription",
    ]
    error_message = "The worker's arguments are ${jsonencode(output.args.worker)}."
  }

  assert {
    condition     = output.file.pipelines.key == "state/pipelines.yaml" && output.file.pipelines.content == file(var.pipelines_file)
    error_message = "The file should go into the state's folder as it was written."
  }

  assert {
    condition = [for f in output.folders : "${f.container} ${f.level} ${f.bucket}/${f.prefix}"] == [
      "notifier read lake/ledgers/orders/", "notifier read lake/shop/", "notifier read lake/tables/orders/",
      "notifier read landing/orders/", "notifier read partner/dms/",
      "worker write lake/bad/", "worker write lake/ledgers/orders/", "worker write lake/schemas/", "worker write lake/shop/",
      "worker write lake/tables/orders/", "worker write landing/done/", "worker clean landing/orders/", "worker read partner/dms/",
    ]
    error_message = "The folders are ${jsonencode(output.folders)}."
  }

  assert {
    condition     = output.access == { notifier = { state = "read" }, worker = { state = "write" } }
    error_message = "Both containers must read the file, and workers write the state."
  }
}

run "precedence_merges_and_overlaps" {
  variables {
    pipelines_file = "tests/overlaps.yaml"
    options        = { bad-records-path = "s3://lake/bad/flag" }
    environment    = { EMPTY = "", SILT_BAD_RECORDS_PATH = "s3://lake/overruled", SILT_SCHEMA_LOCATION = "s3://lake/schemas" }
  }

  assert {
    condition = [for f in output.folders : "${f.level} ${f.bucket}/${f.prefix}" if f.container == "worker"] == [
      "write lake/bad/flag/", "write lake/bad/own/", "write lake/bad/plain/", "write lake/own/", "write lake/schemas/", "write lake/t/",
      "read landing/in/region=eu/", "clean landing/in/region=eu/a/", "read landing/in/region=us/", "read landing/in/regional/",
    ]
    error_message = "The folders are ${jsonencode(output.folders)}."
  }

  assert {
    condition     = output.sources.landing.prefixes == ["in/region=eu/", "in/region=us/", "in/regional/"] && output.sources.landing.common == "in/"
    error_message = "The sources are ${jsonencode(output.sources)}."
  }

  assert {
    condition     = !strcontains(join(" ", output.args.worker), "--memory-limit")
    error_message = "The file's memory limit should stand."
  }
}

run "both_ways_are_refused" {
  command = plan

  variables {
    source_url = "s3://landing/orders"
  }

  expect_failures = [var.pipelines_file]
}

run "neither_way_is_refused" {
  command = plan

  variables {
    pipelines_file = null
  }

  expect_failures = [var.pipelines_file]
}

run "a_missing_file_is_refused" {
  command = plan

  variables {
    pipelines_file = "tests/missing.yaml"
  }

  expect_failures = [var.pipelines_file]
}

run "a_file_of_options_is_refused" {
  command = plan

  variables {
    pipelines_file = "tests/options.yaml"
  }

  expect_failures = [output.folders]
}

run "the_file_of_mistakes_is_otherwise_good" {
  command = plan

  variables {
    pipelines_file = "tests/mistakes.yaml"
    environment    = { WHERE = "true" }
  }

  assert {
    condition     = output.sources.landing.prefixes == ["orders/"]
    error_message = "The sources are ${jsonencode(output.sources)}."
  }
}

run "an_unset_variable_is_refused" {
  command = plan

  variables {
    pipelines_file = "tests/mistakes.yaml"
  }

  expect_failures = [output.folders]
}

run "a_relative_location_is_refused" {
  command = plan

  variables {
    pipelines_file = "tests/mistakes.yaml"
    environment    = { WHERE = "true", SOURCE = "landing/orders" }
  }

  expect_failures = [output.folders]
}

run "another_cloud_is_refused" {
  command = plan

  variables {
    pipelines_file = "tests/mistakes.yaml"
    environment    = { WHERE = "true", TABLE = "gs://lake/orders" }
  }

  expect_failures = [output.folders]
}

run "a_routed_bucket_is_refused" {
  command = plan

  variables {
    pipelines_file = "tests/mistakes.yaml"
    environment    = { WHERE = "true", TABLE = "s3://lake-{tenant}/orders" }
  }

  expect_failures = [output.folders]
}

run "state_inside_a_table_is_refused" {
  command = plan

  variables {
    pipelines_file = "tests/mistakes.yaml"
    environment    = { WHERE = "true", TABLE = "s3://lake/state" }
  }

  expect_failures = [output.folders]
}

run "defaults_that_a_flag_beats_are_refused" {
  command = plan

  variables {
    pipelines_file = "tests/overruled.yaml"
  }

  expect_failures = [output.folders]
}

run "merges_too_deep_to_follow_are_refused" {
  command = plan

  variables {
    pipelines_file = "tests/deep.yaml"
  }

  expect_failures = [output.folders]
}

run "glue_needs_a_table_location" {
  command = plan

  variables {
    pipelines_file = "tests/named.yaml"
    options        = { table-location = "" }
  }

  expect_failures = [output.folders]
}

run "a_catalog_that_hands_out_credentials_does_not" {
  variables {
    pipelines_file = "tests/named.yaml"
    options        = { table-location = "", catalog = "iceberg+https://catalog.example" }
  }

  assert {
    condition     = length(output.named_tables) == 2 && !anytrue([for folder in output.folders : startswith(folder.prefix, "tables/")])
    error_message = "The folders are ${jsonencode(output.folders)}."
  }
}

run "options_hold_no_secret" {
  command = plan

  variables {
    options = { catalog-token = "secret" }
  }

  expect_failures = [var.options]
}
