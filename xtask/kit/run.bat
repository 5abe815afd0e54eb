@echo off
rem Runs `ridgepoint collect` from this folder, with any options that are given. See README.txt.
pushd "%~dp0"
.\ridgepoint.exe collect %*
set status=%errorlevel%
popd
rem After a double click, the window would close before it could be read.
if "%~1"=="" pause
exit /b %status%
