@rem receipt CENTS: the amount as it is printed.
@set /a whole=%1 / 100
@set /a cents=%1 - whole * 100
@set result=%whole%.%cents%
