# The tests of the AWS module deploy this, and integration/terraform runs it.
defaults:
  catalog: glue://
  table-location: s3://lake/tables
pipelines:
  orders:
    source: s3://landing/orders
    table: Sales.Orders
    bad-records-path: s3://lake/bad
    clean-source: move
    clean-source-move-destination: s3://landing/done
    clean-source-retention-duration: 1s
  shop:
    source: s3://partner/dms
    path-pattern: '{schema}/{table}/**'
    table: shop.{schema}_{table}
    table-location: s3://lake/shop
