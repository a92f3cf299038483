@rem checkout PERCENT PRICE: what is to be paid.
@set percent=%1
@call .\prices.cmd %2 %percent%
