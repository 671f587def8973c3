# shellcheck shell=bash
# The wrapper's backup, restore, upgrade and rollback. State is reached through `upkeep`, a container that mounts
# every volume for one command, and has no network.
record=$checkout/.upgrade

prepare() {
    project=$(compose config </dev/null | sed -n 's/^name: //p')
    docker image inspect "$project-relay" >/dev/null 2>&1 || compose build relay </dev/null >&2
}

upkeep() {
    local volume mounts=()
    for volume in $(docker volume ls --quiet --filter "label=relayctl.sandbox=$project"); do
        mounts+=(--volume "$volume:/data/workspaces/${volume#"$project"_workspace-}")
    done
    RELAYCTL_PASSPHRASE=$passphrase compose --progress quiet run --rm --no-deps -T -e RELAYCTL_PASSPHRASE \
        "${mounts[@]}" upkeep relayctl "$@"
}

# Sets `words` to the arguments, less the passphrase's file, and with each --name=value as two.
read_words() {
    words=() passphrase=${RELAYCTL_PASSPHRASE:-}
    while [ $# -gt 0 ]; do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        if [[ $1 == --passphrase-file ]]; then
            [[ -r ${2:-} && ! -d $2 ]] || refuse "Cannot read the passphrase's file ${2:-}."
            passphrase=$(cat -- "$2") && shift
        else words+=("$1"); fi
        shift
    done
}

has() { [[ " ${words[*]} " == *" $1 "* ]]; }

ask_passphrase() {
    local again
    [ -z "$passphrase" ] || return 0
    [ -t 0 ] || { passphrase=$(cat) && return; }
    read -rsp "The backup's passphrase: " passphrase && echo >&2
    [ "${1:-}" = new ] || return 0
    read -rsp "Once more: " again && echo >&2
    [ "$again" = "$passphrase" ] || refuse "The two passphrases differ."
}

running_services() { compose --profile '*' ps --services --status running --status restarting </dev/null; }

stop_stack() {
    compose --progress quiet --profile '*' stop </dev/null
    docker ps --quiet --filter "label=relayctl.sandbox=$project" | xargs -r docker rm --force >/dev/null
}

save() {
    (umask 077 && upkeep backup --to - </dev/null >"$1.part") || { rm -f -- "$1.part" && return 1; }
    sync -- "$1.part" && mv -fT -- "$1.part" "$1"
}

# The stack is stopped only once the whole file has proved good.
load() {
    local said name
    said=$(upkeep restore - --half stage "${@:2}" <"$1") || return
    stop_stack || return
    for name in $(sed -n 's/^workspace \([a-z][a-z0-9-]*\)$/\1/p' <<<"$said"); do
        docker volume create --label "relayctl.sandbox=$project" "${project}_workspace-$name" >/dev/null || return
    done
    upkeep restore - --half commit --replace </dev/null
}

backup() {
    local to=.
    if has status || has --off; then upkeep backup "${words[@]}" </dev/null; return; fi
    if has schedule; then ask_passphrase new && upkeep backup "${words[@]}" </dev/null; return; fi
    set -- "${words[@]}"
    while [ $# -gt 0 ]; do
        if [[ $1 == --to && $# -gt 1 ]]; then to=$2 && shift
        elif [ "$1" != --overwrite ]; then refuse "backup does not take $1. See --help."; fi
        shift
    done
    [ ! -d "$to" ] || to=$to/relayctl-$(date -u +%Y%m%d-%H%M%S).relaybackup
    [ ! -e "$to" ] || { has --overwrite && [ -f "$to" ]; } || refuse "$to exists. Choose another --to, or add --overwrite."
    ask_passphrase new
    if [ "$to" = - ]; then upkeep backup --to - </dev/null; return; fi
    save "$to" && echo "Wrote $to. Nothing but its passphrase opens it."
}

restore() {
    local file="" word options=()
    for word in "${words[@]}"; do
        if [[ $word == --* || -n $file ]]; then options+=("$word"); else file=${word/#-/\/dev\/stdin}; fi
    done
    [[ -r $file && ! -d $file ]] || refuse "Name a backup that you can read: ./relayctl restore FILE"
    has --check || has --stop || [ -z "$(running_services)" ] || refuse "The stack is running. Stop it, or add --stop."
    ask_passphrase
    if has --check; then upkeep restore - --check <"$file"; return; fi
    load "$file" "${options[@]}" && echo "Start it: docker compose up -d"
}

# An upgrade's record is one line, on the disk before each step: STEP FORMER TARGET SERVICES...
reach() {
    step=$1
    echo "$step $former $target $services" >"$record/step.new" && sync "$record/step.new" && mv "$record/step.new" "$record/step"
}

recall() {
    step=none
    [ ! -f "$record/step" ] || read -r step former target services <"$record/step"
}

hold_record() {
    mkdir -p "$record" && exec 9>"$record/lock"
    flock --nonblock 9 || refuse "Another upgrade or rollback is under way. Wait for it."
    recall
}

checked_out() { git -C "$checkout" "$@"; }

retag() {
    local image
    for image in $(docker image ls --format '{{.Repository}}' --filter "reference=$project-*:$1"); do
        [[ " $(compose --profile '*' config --services | xargs) sandbox " != *" ${image#"$project"-} "* ]] ||
            docker tag "$image:$1" "$image:$2" || return
    done
}

# shellcheck disable=SC2086  # the services are words
start_again() { [ -z "$services" ] || compose --progress quiet up --detach --no-build --wait --wait-timeout 180 $services </dev/null; }

choose_release() {
    checked_out rev-parse --git-dir >/dev/null 2>&1 || refuse "$checkout is not a git checkout, so it has no releases."
    [ -z "$(checked_out status --porcelain --untracked-files=no)" ] || refuse "$checkout has changes of yours. Commit or stash them first."
    [ -z "$(checked_out remote)" ] || checked_out fetch --tags --quiet
    target=v${1#v}
    [ -n "$1" ] || target=$(checked_out tag --list --sort=v:refname | sed -n '/^v[0-9.]*$/h; ${x;p}')
    checked_out show-ref --quiet --verify "refs/tags/$target" || refuse "There is no release ${1:-to upgrade to}. \`git tag\` lists them."
    if [ -z "$(checked_out rev-list -1 "HEAD..$target")" ]; then
        echo "Nothing to do: what is installed is at least as new. \`./relayctl rollback\` goes back." && exit
    fi
    former=$(checked_out symbolic-ref --quiet --short HEAD || checked_out rev-parse HEAD) services=$(running_services | xargs) step=begun
}

forward() {
    stop_stack || return
    if [ "$step" = begun ]; then
        echo "Backing up." && save "$record/before-upgrade.relaybackup" && retag latest previous && reach backed-up || return
    fi
    echo "Building $target." && checked_out checkout --quiet "$target" -- || return
    # The first alone, or the classic builder would build the services' one image several times at once.
    # shellcheck disable=SC2086
    { compose build relay && compose build vault totp launcher sandbox-image $services; } </dev/null >"$record/build.log" 2>&1 ||
        { echo "The build failed. See $record/build.log." && return 1; }
    echo "Migrating." && compose --progress quiet run --rm --no-deps -T relay python -m relay.upkeep.check </dev/null && start_again
}

go_back() {
    if [ "$step" != begun ]; then
        reach going-back
        stop_stack || true # the new compose.yaml may be what is broken
        checked_out checkout --quiet "$former" --
        retag previous latest
        load "$record/before-upgrade.relaybackup" --replace
    fi
    rm "$record/step"
    start_again
}

upgrade() {
    local version=""
    set -- "${words[@]}"
    while [ $# -gt 0 ]; do
        if [[ $1 == --version && $# -gt 1 ]]; then version=$2 && shift
        elif [ "$1" != --dry-run ]; then refuse "Under Compose, upgrade does not take $1."; fi
        shift
    done
    hold_record
    [ "$step" != going-back ] || refuse "A rollback was cut short. Finish it with \`./relayctl rollback\`."
    [[ $step == begun || $step == backed-up ]] || choose_release "$version"
    echo "Upgrading from $former to $target, with a backup in $record."
    if has --dry-run; then echo "This was a dry run, so nothing was changed." && return; fi
    ask_passphrase new
    [ "$step" = begun ] || open_backup
    reach "$step"
    if forward; then reach "done" && echo "Upgraded." && return; fi
    echo "Going back to $former."
    go_back
    echo "The upgrade failed. The code and the data are as they were before it." >&2 && exit 1
}

# A wrong passphrase must show before anything changes. The former image is the one that is known to work.
open_backup() {
    RELAYCTL_PASSPHRASE=$passphrase docker run --rm --interactive --network none --log-driver none -e RELAYCTL_PASSPHRASE \
        "$project-relay:previous" relayctl restore - --check <"$record/before-upgrade.relaybackup"
}

rollback() {
    [ ${#words[@]} -eq 0 ] || refuse "rollback does not take ${words[0]}."
    hold_record
    [ "$step" != none ] || refuse "There is no upgrade to go back from. \`./relayctl restore\` brings back a backup."
    if [ "$step" != begun ]; then ask_passphrase && open_backup || exit; fi
    [ "$step" != "done" ] || services=$(running_services | xargs)
    go_back
    echo "Back at $former."
}

read_words "${@:2}"
prepare
if has --help; then upkeep "$@" </dev/null; else "$1"; fi
