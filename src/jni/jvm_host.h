// The JVM as the front end's host. A host_object is a JNI global reference.
#pragma once

#include <jni.h>

#include "frontend/frontend.h"

// Call from JNI_OnLoad, where FindClass sees Gyre's own classes. The front end may then be used from any Java thread.
frontend *jvm_frontend_create(JavaVM *vm, error *failure);
