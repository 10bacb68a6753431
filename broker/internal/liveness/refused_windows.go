package liveness

import "golang.org/x/sys/windows"

const errRefused = windows.WSAECONNREFUSED
