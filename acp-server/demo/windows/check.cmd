@rem check [prices, receipt or checkout]
@echo off
set only=%1
set failed=0
call :check prices "250 50" 125
call :check receipt 1205 12.05
call :check receipt 1250 12.50
call :check checkout "150 1000" 0
exit /b %failed%

:check
if not "%only%"=="" if not "%only%"=="%1" exit /b
call .\%1.cmd %~2
if "%result%"=="%3" echo ok    %1 %~2& exit /b
echo FAIL  %1 %~2: got %result%, expected %3
set failed=1
exit /b
