description: Rossmann's daily turnover by store
id: [Store]
time: Date
target: Sales
horizon: 42

tables:
  sales: train.csv
  stores: store.csv
download:
  competition: rossmann-store-sales

known: [Open, Promo, SchoolHoliday, StateHoliday]
optional: [StateHoliday]
open: Open
country: DE
past: [Customers]
# Some stores have no rows from July to December 2014.
missing: unknown

start: 2013-01-01
