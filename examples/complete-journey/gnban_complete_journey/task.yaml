description: A grocer's 300 most-bought products by day, from till lines (simulated data)
id: [product_id]
time: sold_at
target: quantity
horizon: 14

sources:
  raw_lines: transactions.parquet
  raw_products: products.parquet
  raw_promotions: promotions.parquet
sql: tables.sql
tables:
  sales:
  products:
  promotions: {time: monday, step: week, sparse: true}

step: day
timezone: America/New_York
known: [stores_with_display, stores_with_mailer]
text: {description: sentence-transformers/all-MiniLM-L6-v2}
levels: [[], [department], [product_id]]
origin: 2017-11-05
