# shellcheck shell=bash
# browser.sh - headless Chromium on the head's network, by WebDriver. Source it after web.sh.

DRIVER=http://127.0.0.1:9515

# drive PATH [JSON] - prints the answer's value.
drive() {
    on_heads_network curl -sS --noproxy '*' --max-time 100 --fail-with-body \
        -H 'Content-Type: application/json' ${2:+--data-binary "$2"} "${session:-$DRIVER}$1" | jq -rc .value
}

start_browser() {
    mkdir -p "$WORK/downloads"
    on_heads_network sh -c 'echo $$ >"$1"; exec chromedriver --port=9515' sh "$WORK/driver.pid" >/dev/null 2>&1 &
    wait_until 60 drive /status
    at_exit kill "$(<"$WORK/driver.pid")"
    local options
    options=$(jq -nc --arg work "$WORK" --arg binary "$(command -v chromium)" --argjson uid "$EUID" '{
        capabilities: {alwaysMatch: {"goog:loggingPrefs": {browser: "ALL"}, "goog:chromeOptions": {
            binary: $binary, prefs: {"download.default_directory": "\($work)/downloads"},
            args: (["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
                "--host-resolver-rules=MAP other.test 127.0.0.1", "--user-data-dir=\($work)/profile"] +
                if $uid == 0 then ["--no-sandbox"] else [] end)}}}}')
    session=$DRIVER/session/$(drive /session "$options" | jq -r .sessionId)
    at_exit on_heads_network curl -so /dev/null --noproxy '*' -X DELETE "$session"
    window 1360 860
}

devtools() { drive /goog/cdp/execute "{\"cmd\": \"$1\", \"params\": $2}" >/dev/null; }
window() { devtools Emulation.setDeviceMetricsOverride "{\"width\": $1, \"height\": $2, \"deviceScaleFactor\": 1, \"mobile\": false}"; }
prefer() { devtools Emulation.setEmulatedMedia "{\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"$1\"}]}"; }
visit() { drive /url "$(jq -nc --arg url "$1" '{$url}')" >/dev/null; }
picture() { drive /screenshot | base64 -d >"$1"; }

# js EXPRESSION - prints its value, once a promise has settled.
js() { drive /execute/sync "$(jq -nc --arg script "return $1" '{$script, args: []}')"; }
holds() { [[ $(js "$1") == true ]]; }
page_has() { js document.body.innerText | tee /dev/stderr | grep -F -- "$1" >/dev/null; }
see() { wait_until 90 page_has "$1"; }

# act XPATH ACTION JSON
act() {
    local element
    element=$(drive /element "$(jq -nc --arg value "$1" '{using: "xpath", $value}')" | jq -r '.[]') &&
        drive "/element/$element/$2" "$3"
}
click() { wait_until 60 act "//*[self::a or self::button or self::option or self::summary][.='$1']" click '{}'; }
# enter NAME TEXT - types into the field with that name or label; for a file, TEXT is its path.
enter() { wait_until 60 act "//input[@name='$1' or @aria-label='$1']" value "$(jq -nc --arg text "$2" '{$text}')"; }

# point X Y [click] - the mouse, in pixels of the window.
point() {
    drive /actions "{\"actions\": [{\"type\": \"pointer\", \"id\": \"mouse\", \"actions\": [
        {\"type\": \"pointerMove\", \"x\": $1, \"y\": $2}
        ${3:+, {\"type\": \"pointerDown\", \"button\": 0\}, {\"type\": \"pointerUp\", \"button\": 0\}}]}]}" >/dev/null
}

# What scripts and the content policy have complained of since the last call.
complaints() { drive /se/log '{"type": "browser"}' | jq -r '.[] | select(.source != "network") | .message'; }
