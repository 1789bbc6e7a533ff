description: Walmart's daily unit sales of 3,049 items in ten stores (M5)
id: [item_id, store_id]
time: date
target: sales
horizon: 28

sources:
  raw_train: sales_train_evaluation.csv
  raw_test: {file: sales_test_evaluation.csv, if_absent: [item_id, dept_id, cat_id, store_id, state_id, d_1942]}
  raw_calendar: calendar.csv
  raw_prices: sell_prices.csv
sql: ../db/m5.sql
tables:
  sales:
  prices: {keys: [item_id, store_id], step: week}
  events: {keys: []}
  snap: {keys: [state_id]}
download:
  url: https://github.com/Nixtla/m5-forecasts/raw/72b8e7fd3b565b3c538adcb1d1a05117d8562d7e/datasets/m5.zip
  sha256: cc704ba15d6802f8262e6ec7d4c6041e4ad6366a94365e8c84f721e450eed774

step: day
static: [dept_id, cat_id, state_id]
known: [sell_price, event_name, event_type, snap]
multicategorical: [event_name, event_type]
price: sell_price

origin: 2016-04-24
start: 2014-01-01
paper: {learning_rate: 0.001}
levels:
  - []
  - [state_id]
  - [store_id]
  - [cat_id]
  - [dept_id]
  - [state_id, cat_id]
  - [state_id, dept_id]
  - [store_id, cat_id]
  - [store_id, dept_id]
  - [item_id]
  - [item_id, state_id]
  - [item_id, store_id]
