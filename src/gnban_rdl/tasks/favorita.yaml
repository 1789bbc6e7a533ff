description: Corporación Favorita's daily unit sales of 4,100 items in 54 stores
id: [store_nbr, item_nbr]
time: date
target: unit_sales
horizon: 16

sources:
  raw_holidays: holidays_events.csv
sql: ../db/favorita.sql
tables:
  sales: train.csv
  items: items.csv
  stores: stores.csv
  holidays: {step: day, sparse: true}
  oil: oil.csv
  transactions: transactions.csv
download:
  competition: favorita-grocery-sales-forecasting

step: day
known: [day_off, holiday]
# onpromotion exists only on rows with a sale, so knowing it in advance would give the sale away.
past: [onpromotion, dcoilwtico, transactions]
ignore: [id]
categorical: [class, cluster]
multicategorical: [holiday]

origin: 2017-07-30
start: 2016-01-01
top_series: 50000
paper: {learning_rate: 0.0001, log1p: [transactions]}
