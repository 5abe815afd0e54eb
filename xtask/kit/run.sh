#!/bin/sh
# Runs `ridgepoint collect` from this folder, with any options that are given. See README.txt.
set -eu
cd "$(dirname "$0")"

# A server often has a GPU's driver without the loaders that lead to it. Each folder stands in for a missing one.
for folder in loaders/*; do
  if [ -d "$folder" ] && ! PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | grep -qF "${folder##*/} "; then
    export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$PWD/$folder"
  fi
done

# Some container hosts mount NVIDIA's driver here, where the loaders do not look.
nvidia=/usr/local/nvidia/share
if [ -d $nvidia ]; then
  export XDG_DATA_DIRS="${XDG_DATA_DIRS:-/usr/local/share:/usr/share}:$nvidia"
  export __EGL_VENDOR_LIBRARY_DIRS="${__EGL_VENDOR_LIBRARY_DIRS:-/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d}:$nvidia/glvnd/egl_vendor.d"
fi

exec ./ridgepoint collect "$@"
