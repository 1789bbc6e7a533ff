description: Walmart's weekly turnover in 45 stores, one week ahead for each of the last 26 weeks
id: [Store]
time: Date
target: Weekly_Sales
horizon: 1
windows: 26

tables:
  sales: Walmart.csv
download:
  dataset: yasserh/walmart-dataset

date_format: "%d-%m-%Y"
country: US
known: [Holiday_Flag]
past: [Temperature, Fuel_Price, CPI, Unemployment]
