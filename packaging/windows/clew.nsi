; Installs for one user, so it needs no administrator. build.py defines VERSION, PROGRAM and INSTALLER.
Unicode true
!include MUI2.nsh
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Clew"
!define SET_PATH 'powershell -NoProfile -ExecutionPolicy Bypass -File "$INSTDIR\path.ps1"'

Name "Clew"
OutFile "${INSTALLER}"
; Always the same folder: schedules and the plugin name the program by its path.
InstallDir "$LOCALAPPDATA\Programs\Clew"
RequestExecutionLevel user
SetCompressor /SOLID lzma

!define MUI_FINISHPAGE_RUN "$INSTDIR\clew-window.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows can't delete a program that is running, and half of an old Clew must not be left under a new one.
!macro RemoveProgram
  again:
  ClearErrors
  Delete "$INSTDIR\clew-window.exe"
  Delete "$INSTDIR\clew.exe"
  IfErrors 0 closed
  MessageBox MB_RETRYCANCEL "Clew is running. Close it, and any chat that uses it." /SD IDCANCEL IDRETRY again
  Abort
  closed:
  RMDir /r "$INSTDIR\_internal"
!macroend

Section
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${PROGRAM}\*"
  File "path.ps1"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Clew.lnk" "$INSTDIR\clew-window.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Clew"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\clew-window.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
  nsExec::ExecToLog '${SET_PATH}'
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=3000
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  nsExec::ExecToLog '${SET_PATH} -Remove'
  Delete "$INSTDIR\path.ps1"
  Delete "$INSTDIR\uninstall.exe"
  Delete "$SMPROGRAMS\Clew.lnk"
  RMDir "$INSTDIR"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
