# Installs or upgrades `mailbox` (AInbox) for this user. It needs Python 3.10 or newer, and no administrator.
#
#   AINBOX_INSTALL_DIR   where `mailbox` goes (default: ~\.local\bin)
#   AINBOX_ARCHIVE_PATH  install this local mailbox.pyz
#   AINBOX_BASE_URL      download from this folder, which holds a release's files
#   AINBOX_REPO          download from the releases of this repository: OWNER/NAME on GitHub, or its URL
#   AINBOX_VERSION       the release's tag (default: the latest)
#   AINBOX_PYTHON        the interpreter to use (default: the first usable one)
#
# Run from a checkout with no source given, it builds and installs that checkout.

# One block: cut off, it does not parse, and under `iex` it leaves nothing in the caller's session.
# It fails by `throw`, since `exit` would close that session. Windows PowerShell 5.1 must be able to run it.
& {
    $stampedRepo = ''
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'

    # What a program prints, or nothing if it fails. To 5.1, a line on stderr is an error.
    function Get-Answer([string] $Program, [string[]] $Words) {
        $ErrorActionPreference = 'SilentlyContinue'
        try { $answer = & $Program @Words 2>$null } catch { return }
        if ($LASTEXITCODE -eq 0) { $answer | Select-Object -First 1 }
    }

    function Invoke-Python([string[]] $Words) {
        $ErrorActionPreference = 'Continue'
        $PSNativeCommandUseErrorActionPreference = $false
        & $python @Words
        if ($LASTEXITCODE -ne 0) { throw 'AInbox was not installed, for the reason above.' }
    }

    # The python.exe that Windows brings only points to the Store, and fails this.
    function Test-Python([string] $Candidate) {
        $probe = 'import sys, zlib; print(sys.version_info >= (3, 10))'
        $Candidate -and (Get-Answer $Candidate @('-IS', '-c', $probe)) -ceq 'True'
    }

    function Find-Program([string[]] $Names) {
        Get-Command $Names -CommandType Application -All -ErrorAction SilentlyContinue |
            ForEach-Object { $_.Path }
    }

    function Find-Python {
        if ($env:AINBOX_PYTHON) {
            if (Test-Python $env:AINBOX_PYTHON) { return $env:AINBOX_PYTHON }
            throw "AINBOX_PYTHON is $env:AINBOX_PYTHON, which is not Python 3.10 or newer. Correct or unset it."
        }
        $versioned = 20..10 | ForEach-Object { "python3.$_" }
        foreach ($candidate in Find-Program (@('python3', 'python', 'py') + $versioned)) {
            if (Test-Python $candidate) { return $candidate }
        }
        foreach ($uv in @(Find-Program 'uv') + (Join-Path $HOME '.local/bin/uv')) {
            $candidate = Get-Answer $uv @('python', 'find', '--system', '--no-project', '>=3.10')
            if (Test-Python $candidate) { return $candidate }
        }
        throw ('AInbox needs Python 3.10 or newer, and none was found. Get one with ' +
            '`winget install Python.Python.3.13` or `uv python install`, then try again.')
    }

    function Save-Download([string] $Url, [string] $Path) {
        try {
            # An older .NET would offer no protocol that servers still take. 0 leaves the choice to the system.
            if ([int] [Net.ServicePointManager]::SecurityProtocol -ne 0) {
                [Net.ServicePointManager]::SecurityProtocol =
                    [Net.ServicePointManager]::SecurityProtocol -bor [Net.SecurityProtocolType]::Tls12
            }
            $answer = Invoke-WebRequest -Uri $Url -UseBasicParsing -TimeoutSec 300
            [IO.File]::WriteAllBytes($Path, $answer.RawContentStream.ToArray())
        } catch {
            throw ("Cannot download ${Url}: $($_.Exception.Message.TrimEnd('.')). " +
                'Check the address and the network; nothing was changed.')
        }
    }

    function Assert-Checksum([string] $Archive, [string] $Sums) {
        $listed = @(Get-Content -LiteralPath $Sums | ForEach-Object {
            if ($_ -match '^\s*(\S+)\s+\*?mailbox\.pyz\s*$') { $Matches[1] }
        })
        if (-not $listed) { throw 'SHA256SUMS does not list mailbox.pyz. Check the address; nothing was changed.' }
        $bytes = [IO.File]::ReadAllBytes($Archive)
        $digest = [Security.Cryptography.SHA256]::Create().ComputeHash($bytes)
        if ($listed -notcontains [BitConverter]::ToString($digest).Replace('-', '')) {
            throw ("mailbox.pyz ($($bytes.Length) bytes) does not match its checksum: it was cut off or altered. " +
                'Download it again; nothing was changed.')
        }
    }

    function Get-LocalArchive {
        if (-not (Test-Path -LiteralPath $env:AINBOX_ARCHIVE_PATH -PathType Leaf)) {
            throw "There is no file $env:AINBOX_ARCHIVE_PATH. Check AINBOX_ARCHIVE_PATH."
        }
        $file = Get-Item -Force -LiteralPath $env:AINBOX_ARCHIVE_PATH
        $sums = Join-Path $file.DirectoryName 'SHA256SUMS'
        if ($file.Name -eq 'mailbox.pyz' -and (Test-Path -LiteralPath $sums)) { Assert-Checksum $file.FullName $sums }
        $probe = 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); z.getinfo(sys.argv[2]); print(z.testzip())'
        if ((Get-Answer $python @('-I', '-c', $probe, $file.FullName, 'site-packages/_ainbox_start.py')) -cne 'None') {
            throw "$($file.FullName) is damaged, or is not the zipapp of AInbox. Point AINBOX_ARCHIVE_PATH at mailbox.pyz."
        }
        $file.FullName
    }

    function Get-ReleaseUrl {
        if ($env:AINBOX_BASE_URL) { return $env:AINBOX_BASE_URL.TrimEnd('/') }
        $repo = if ($env:AINBOX_REPO) { $env:AINBOX_REPO } else { $stampedRepo }
        if (-not $repo) {
            throw ('This copy of the installer names no repository. Set AINBOX_REPO, AINBOX_BASE_URL or ' +
                'AINBOX_ARCHIVE_PATH, or run installers/install.ps1 in a checkout.')
        }
        if ($repo -notlike '*://*') { $repo = "https://github.com/$repo" }
        $release = 'latest/download'
        if ($env:AINBOX_VERSION -and $env:AINBOX_VERSION -ne 'latest') { $release = "download/$env:AINBOX_VERSION" }
        "$($repo.TrimEnd('/'))/releases/$release"
    }

    # A piped script has no file, and must not take its caller's folder for its checkout.
    function Find-BuildScript {
        $file = {}.File
        if ($file -and -not "$stampedRepo$env:AINBOX_BASE_URL$env:AINBOX_REPO$env:AINBOX_VERSION") {
            $build = Join-Path (Split-Path (Split-Path $file)) 'scripts/build-release'
            if ($file -match '[\\/]installers[\\/]install\.ps1$' -and (Test-Path -LiteralPath $build)) { $build }
        }
    }

    $python = Find-Python
    $work = [IO.Directory]::CreateDirectory((Join-Path ([IO.Path]::GetTempPath()) "ainbox-$([Guid]::NewGuid())"))
    try {
        $archive = Join-Path $work.FullName 'mailbox.pyz'
        $build = Find-BuildScript
        if ($env:AINBOX_ARCHIVE_PATH) {
            $archive = Get-LocalArchive
        } elseif ($build) {
            'Building this checkout ...'
            Invoke-Python @('-EsB', $build, '--zipapp-only', '--out', $work.FullName) | Out-Null
        } else {
            $url = Get-ReleaseUrl
            $sums = Join-Path $work.FullName 'SHA256SUMS'
            Save-Download "$url/SHA256SUMS" $sums
            Save-Download "$url/mailbox.pyz" $archive
            Assert-Checksum $archive $sums
        }
        Invoke-Python @('-IS', $archive, '--install')
    } finally {
        Remove-Item -LiteralPath $work.FullName -Recurse -Force -ErrorAction SilentlyContinue
    }
}
