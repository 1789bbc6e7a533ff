-- M5 in either public layout. Only Kaggle's has the `id` and `d` columns, so neither is used.

create table days as select * replace (date::date as date) from raw_calendar;

-- A list of targets stands for consecutive days from the row's date, which saves unpivoting 59 million cells.
create view sales as
select item_id, dept_id, cat_id, store_id, state_id,
       (select min(date) from days) as date,
       list_value(*columns('^d_\d+$'))::float[] as sales
from raw_train
union all
select item_id, dept_id, cat_id, store_id, state_id,
       (select min(date) + 1941 from days),
       list_value(*columns('^d_\d+$'))::float[]
from raw_test;

create view prices as
select item_id, store_id, date, sell_price
from raw_prices
join (select wm_yr_wk, min(date) as date from days group by wm_yr_wk) using (wm_yr_wk);

create view events as
select date,
       [nullif(event_name_1, 'NA'), nullif(event_name_2, 'NA')] as event_name,
       [nullif(event_type_1, 'NA'), nullif(event_type_2, 'NA')] as event_type
from days;

create view snap as
select date, unnest(['CA', 'TX', 'WI']) as state_id, unnest([snap_CA, snap_TX, snap_WI]) as snap
from days;
