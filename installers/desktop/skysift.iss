; Inno Setup's script. installers/package.py defines Version and Source.
[Setup]
AppName=Skysift
AppVersion={#Version}
DefaultDirName={autopf}\Skysift
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
ArchitecturesInstallIn64BitMode=x64compatible
LicenseFile=..\..\LICENSE
OutputBaseFilename=skysift-{#Version}-setup

[InstallDelete]
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Source}\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Skysift"; Filename: "{app}\skysift-window.exe"
