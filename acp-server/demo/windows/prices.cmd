@rem prices PRICE PERCENT: the price after the discount, in whole cents.
@set /a result=%1 - %1 / 100 * %2
