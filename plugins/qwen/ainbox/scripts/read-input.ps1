# Returns the JSON object on stdin. A host may leave stdin open, so this stops where every brace is closed.
$stdin = [Console]::OpenStandardInput()
$bytes = New-Object IO.MemoryStream
$buffer = New-Object byte[] 1048576
$text = ''
while (($count = $stdin.Read($buffer, 0, $buffer.Length)) -gt 0) {
    $bytes.Write($buffer, 0, $count)
    $text = [Text.Encoding]::UTF8.GetString($bytes.ToArray()).TrimStart([char] 0xFEFF)
    if ($text -notmatch '\}\s*$') { continue }
    $shape = $text -replace '\\.' -replace '"[^"]*"'
    if (-not $shape.Contains('"') -and $shape.Split('{').Count -eq $shape.Split('}').Count) { break }
}
$text
