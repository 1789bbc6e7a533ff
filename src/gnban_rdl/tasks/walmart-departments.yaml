description: Walmart's weekly turnover by store and department
id: [Store, Dept]
time: Date
target: Weekly_Sales
horizon: 13

tables:
  sales: train.csv
  stores: stores.csv
  features: features.csv
download:
  competition: walmart-recruiting-store-sales-forecasting

country: US
known: [IsHoliday]
# Both timed tables have IsHoliday. The one in features also covers weeks without a sale, and the future.
ignore: [sales.IsHoliday]
