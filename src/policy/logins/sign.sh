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

# Git shows this program's errors only if it fails, so a warning goes to git's own stream. Where that can't be
# opened, the proxy has blastwall give the warning after the call.
git_errors=/proc/$PPID/fd/2 question=
true 2>/dev/null >>"$git_errors" || git_errors=/dev/null question='?warn'

# shellcheck disable=SC2016 # The inner shell expands these.
bash -c 'exec 3<>/dev/tcp/127.0.0.1/PROXY_PORT &&
  printf "POST SIGNING_URL$1 HTTP/1.0\r\nContent-Length: %d\r\n\r\n" "$(wc -c <"$0")" >&3 && cat "$0" >&3 && cat <&3' \
  "$folder/object" "$question" >"$folder/reply" 2>/dev/null
read -r _ status _ <"$folder/reply"
sed '1,/^.$/d' "$folder/reply" >"$folder/answer"

give_up() {
  echo "blastwall: $1" >>"$git_errors"
  [ -z "$question" ] || echo "blastwall: $1" >&2
  exit 1
}

case ${status:-403} in
  200) ;;
  403)
    # shellcheck disable=SC2016 # The quotes are for the reader.
    remedy='A person can allow signing with `--sign`, or in a live run with `blastwall allow --sign`.'
    case $(head -c 5 "$folder/object") in tree*) kind=commit ;; *) kind=tag ;; esac
    [ "$(git config --bool "$kind.gpgsign")" = true ] || give_up "the key that signs is outside the sandbox. $remedy"
    echo "blastwall: this $kind is not signed, although git's settings ask for that. $remedy" >>"$git_errors"
    : >"$folder/answer"
    ;;
  *) give_up "$(sed 's/^blastwall: //' "$folder/answer")" ;;
esac
if [ -n "$signature" ]; then
  cat "$folder/answer" >"$signature"
else
  printf '\n[GNUPG:] SIG_CREATED \n' >&2
  cat "$folder/answer"
fi
