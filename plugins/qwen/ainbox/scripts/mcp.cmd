@rem Starts the MCP server on Windows, where a host takes this file for `mcp`.
@set "PATH=%USERPROFILE%\.local\share\ainbox\agent-bin;%USERPROFILE%\.local\bin;%PATH%"
@set NoDefaultCurrentDirectoryInExePath=1
@mailbox mcp
