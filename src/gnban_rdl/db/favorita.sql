-- Favorita's holidays are national, regional or local. This resolves them for each store.

create view holidays as
select store_nbr,
       date,
       bool_or(h.type in ('Holiday', 'Transfer', 'Bridge', 'Additional')) as day_off,
       list(case
           when h.type = 'Work Day' then 'Work Day'
           -- The earthquake of 2016 is listed day by day, but nobody knew of it in advance.
           when description like 'Terremoto%' then null
           -- A moved holiday ("Traslado X") is X, and the World Cup's matches are one event.
           else regexp_replace(description, '^Traslado |^Inauguracion |: .*$', '', 'g')
       end) as holiday
from raw_holidays h
join stores s on locale = 'National'
              or (locale = 'Regional' and locale_name = s.state)
              or (locale = 'Local' and locale_name = s.city)
-- A transferred holiday is an ordinary day: it is kept on its Transfer row.
where not transferred::boolean
group by store_nbr, date;
