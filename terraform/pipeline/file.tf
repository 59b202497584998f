# Reads a pipelines file as Silt does, as far as it decides where the containers read and write.

locals {
  has_file = var.pipelines_file != null
  text     = local.has_file ? file(var.pipelines_file) : "{}"

  # yamldecode lets a merged key beat one written above it, and takes no list of merges. So `<<` is renamed and followed here.
  document = yamldecode(replace(local.text, "/<<( *):/", "x-merge$1:"))
  names    = try(keys(local.document.pipelines), [])

  places = merge({ defaults = try(local.document.defaults, null) }, { for name in local.names : "pipelines.${name}" => local.document.pipelines[name] })

  # Each place's own mapping, then those that it merges, three deep. An earlier one wins.
  mappings = { for place, own in local.places : place => flatten([own, [
    for first in flatten([try(own.x-merge, [])]) : [first, [
      for second in flatten([try(first.x-merge, [])]) : [second, try(second.x-merge, [])]
    ]]
  ]]) }

  merged_too_deep = [for place, mappings in local.mappings : place if length(setsubtract(
    [for base in flatten([for mapping in mappings : try(mapping.x-merge, [])]) : jsonencode(base)],
    [for mapping in mappings : jsonencode(mapping)],
  )) > 0]

  # Splits text into plain parts and ${NAME} or ${NAME:-default}.
  part = "\\$(?P<escaped>\\$\\{)|\\$\\{(?P<name>\\w+)(?::-(?P<default>[^}]*))?\\}|(?P<plain>[^$]+|\\$)"

  required_variables = distinct([for part in regexall(local.part, jsonencode(local.mappings)) : part.name if part.name != null && part.default == null])

  # A sensitive value would otherwise hide the message that names these.
  unset_variables = nonsensitive([for name in local.required_variables : name if try(var.environment[name], "") == ""])

  silt_variables = { for name, value in var.environment : trimprefix(name, "SILT_") => value if startswith(name, "SILT_") }

  # Lists and mappings decide no access, so they count as empty.
  written = { for place, mappings in merge(local.mappings, { flags = [var.options, local.silt_variables] }) : place => flatten([
    for mapping in mappings : [for name in try(keys(mapping), []) : { name = name, value = try(join("", [mapping[name]]), "") }]
  ]) }

  # Every spelling of an option becomes one: bad-records-path and cloudFiles.badRecordsPath are both badrecordspath.
  spelled = { for place, settings in local.written : place => {
    for setting in settings : trimprefix(replace(lower(setting.name), "/[-_. ]/", ""), "cloudfiles") => setting.value...
  } }

  # The winning value of each option, with variables filled in.
  settings = { for place, settings in local.spelled : place => { for name, values in settings :
    name => place == "flags" ? values[0] : join("", [for part in regexall(local.part, values[0]) :
      part.name == null ? coalesce(part.escaped, part.plain) : try(coalesce(var.environment[part.name], part.default), coalesce(part.default), "")
    ])
  } }

  entries = { for name in local.names : name => merge(
    { source = "", table = "", catalog = "", tablelocation = "" }, local.settings.defaults, local.settings.flags, local.settings["pipelines.${name}"],
  ) }

  # With a catalog, table is a name. Below a table-location that an entry only inherits, that name is the table's folder.
  table_folders = { for name, entry in local.entries : name => (
    entry.catalog == "" ? entry.table :
    entry.tablelocation == "" || strcontains(entry.table, "{") || try(local.settings["pipelines.${name}"].tablelocation, "") != "" ? entry.tablelocation :
    "${trimsuffix(replace(entry.tablelocation, local.parameters, ""), "/")}/${startswith(entry.catalog, "iceberg") ? entry.table : lower(entry.table)}"
  ) }

  # Each location of each entry, with what a worker does there. A notifier reads sources, tables and ledgers.
  # Only a catalog that hands out credentials lets an entry do without its table's folder.
  uses = flatten([for name, entry in local.entries : [for option, use in {
    source                        = { url = entry.source, worker = contains(["delete", "move"], lower(try(entry.cleansource, "off"))) ? "clean" : "read", notifier = "read" }
    table                         = { url = local.table_folders[name], worker = "write", notifier = "read" }
    checkpoint-location           = { url = try(entry.checkpointlocation, ""), worker = "write", notifier = "read" }
    schema-location               = { url = try(entry.schemalocation, ""), worker = "write" }
    bad-records-path              = { url = try(entry.badrecordspath, ""), worker = "write" }
    clean-source-move-destination = { url = try(entry.cleansourcemovedestination, ""), worker = "write" }
  } : merge(use, { name = "${name}.${option}", option = option }) if use.url != "" || option == "source" || option == "table" && !can(regex("^(unity|iceberg)", entry.catalog))]])

  file_parsed = { for use in local.uses : use.name => try(regex(local.folder_pattern, "${trimsuffix(replace(use.url, local.parameters, ""), "/")}/"), null) }

  located = [for use in local.uses : merge(use, { account = "" }, local.file_parsed[use.name]) if local.file_parsed[use.name] != null]

  tables_around_state = [for use in local.uses :
    use.name if use.option == "table" && startswith("${local.state_folder}/", "${trimsuffix(replace(use.url, local.parameters, ""), "/")}/")
  ]

  # For each container and folder, every level that some entry needs there.
  needs = { for container in keys(local.access) : container => {
    for use in local.located : "${use.account}/${use.bucket}/${use.prefix}" => use[container]... if can(use[container])
  } }

  levels = { for container, folders in local.needs : container => {
    for path, needed in folders : path => [for level in ["write", "clean", "read"] : level if contains(needed, level)][0]
  } }

  # A folder needs no grant of its own below one of these levels. Each folder that is cleaned has its own delete check to write.
  covered_by = { read = ["read", "clean", "write"], clean = ["write"], write = ["write"] }

  uncovered = { for container, levels in local.levels : container => { for path, level in levels : path => level if !anytrue([
    for depth in range(2, length(split("/", path)) - 1) :
    contains(local.covered_by[level], lookup(levels, "${join("/", slice(split("/", path), 0, depth))}/", "none"))
  ]) } }

  folders = flatten([for container, levels in local.uncovered : [for path, level in levels : merge(
    { container = container, level = level },
    regex("^(?P<account>[^/]*)/(?P<bucket>[^/]+)/(?P<prefix>.*)", path),
  )]])

  source_buckets = { for use in local.located : trimprefix("${use.account}/${use.bucket}", "/") => use... if use.option == "source" }

  source_prefixes = { for key, uses in local.source_buckets : key => sort(distinct(uses[*].prefix)) }

  file_sources = { for key, prefixes in local.source_prefixes : key => {
    account  = local.source_buckets[key][0].account
    bucket   = local.source_buckets[key][0].bucket
    prefixes = [for prefix in prefixes : prefix if !anytrue([for other in prefixes : other != prefix && startswith(prefix, other)])]
    # The list is sorted, so what its ends share, all share.
    common = join("", [for i, folder in regexall("[^/]+/", prefixes[0]) :
      folder if startswith(prefixes[length(prefixes) - 1], join("", slice(regexall("[^/]+/", prefixes[0]), 0, i + 1)))
    ])
  } }
}
