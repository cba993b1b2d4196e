#!/bin/sh
# Git's signing program in a sandbox. It has blastwall's proxy sign outside, where the key is.
case " $* " in
  *" -Y sign "*) for payload; do :; done; signature=$payload.sig ;;
  *" -bsau "*) payload=- signature= ;;
  *" -Y "*) exec ssh-keygen "$@" ;;
  *) exec gpg "$@" ;;
esac
folder=$(mktemp -d) && cat "$payload" >"$folder/object" || exit
trap 'rm -rf "$folder"' EXIT

# shellcheck disable=SC2016 # The inner shell expands these.
bash -c 'exec 3<>/dev/tcp/127.0.0.1/PROXY_PORT &&
  printf "POST SIGNING_URL HTTP/1.0\r\nContent-Length: %d\r\n\r\n" "$(wc -c <"$0")" >&3 && cat "$0" >&3 && cat <&3' \
  "$folder/object" >"$folder/reply" 2>/dev/null
read -r _ status _ <"$folder/reply"
sed '1,/^.$/d' "$folder/reply" >"$folder/answer"

# Git shows this program's errors only if it fails.
tell() { { echo "blastwall: $1" >>"/proc/$PPID/fd/2"; } 2>/dev/null || [ -z "$signature" ] || echo "blastwall: $1"; }

case ${status:-403} in
  200) ;;
  403)
    # shellcheck disable=SC2016 # The quotes are for the reader.
    remedy='A person can allow signing with `--sign`, or in a live run with `blastwall allow --sign`.'
    case $(head -c 5 "$folder/object") in tree*) kind=commit ;; *) kind=tag ;; esac
    if [ "$(git config --bool "$kind.gpgsign")" != true ]; then
      tell "the key that signs is outside the sandbox. $remedy"
      exit 1
    fi
    tell "this $kind is not signed, although git's settings ask for that. $remedy"
    : >"$folder/answer"
    ;;
  *) tell "$(sed 's/^blastwall: //' "$folder/answer")"; exit 1 ;;
esac
if [ -n "$signature" ]; then
  cat "$folder/answer" >"$signature"
else
  printf '\n[GNUPG:] SIG_CREATED \n' >&2
  cat "$folder/answer"
fi
