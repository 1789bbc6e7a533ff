-- Chosen on the first half of the year, so that the choice knows nothing of the days that are scored.
-- Fuel is left out: its quantity is a volume, not a count.
create table products as
select product_id, department, brand, concat_ws(', ', product_category, product_type, package_size) as description
from raw_products
join (
    select product_id, count(*) as lines from raw_lines where transaction_timestamp < '2017-07-01' group by product_id
) using (product_id)
where product_type not like 'GASOLINE%'
order by lines desc, product_id
limit 300;

-- Till lines as they are: they are summed to the local day on loading. Their times are in UTC but do not say so.
create view sales as
select product_id, timezone('UTC', transaction_timestamp) as sold_at, quantity
from raw_lines
semi join products using (product_id);

-- Week 2 starts on Monday, 2 January. Display 0 is none, and display A is the ordinary shelf.
create view promotions as
select product_id,
       date '2017-01-02' + 7 * (week::int - 2) as monday,
       count(distinct store_id) filter (display_location not in ('0', 'A')) as stores_with_display,
       count(distinct store_id) filter (mailer_location <> '0') as stores_with_mailer
from raw_promotions
semi join products using (product_id)
group by product_id, week;
