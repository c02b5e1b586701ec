; Inno Setup's recipe. bundle.py runs it, with Version defined. Uninstalling leaves the user's data.
[Setup]
AppId=Rolltop
AppName=Rolltop
AppVersion={#Version}
DefaultDirName={autopf}\Rolltop
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
Compression=lzma2/max
SolidCompression=yes
SourceDir=..\..
OutputDir=dist
OutputBaseFilename=rolltop-{#Version}-setup
UninstallDisplayIcon={app}\rolltopw.exe

[Files]
Source: "build\bundle\rolltop\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Rolltop"; Filename: "{app}\rolltopw.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\Directory\shell\Rolltop"; ValueType: string; ValueData: "Open with Rolltop"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Directory\shell\Rolltop\command"; ValueType: string; ValueData: """{app}\rolltopw.exe"" ""%V\."""
Root: HKA; Subkey: "Software\Microsoft\Windows\CurrentVersion\App Paths\rolltop.exe"; ValueType: string; ValueData: "{app}\rolltop.exe"; Flags: uninsdeletekey

[Run]
Filename: "{app}\rolltopw.exe"; Description: "Open Rolltop"; Flags: nowait postinstall skipifsilent
