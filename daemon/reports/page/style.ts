/** The three colours of decisions differ in lightness too, so they can be told apart without seeing hue. */
export const REPORT_STYLE = `
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --text: #1b2230; --dim: #5d6778; --line: #e1e4ea;
  --allow: #86b8d8; --pending: #eba11e; --deny: #b92f36; --plain: #5d7fa3; --other: #a9b4c4 }
@media screen and (prefers-color-scheme: dark) { :root { --page: #12151b; --card: #1b2029; --text: #e4e8ef; --dim: #9aa4b5;
  --line: #2f3644; --allow: #3f6f92; --pending: #f0b545; --deny: #e5646a; --plain: #7ea2c8; --other: #566174 } }
* { box-sizing: border-box; print-color-adjust: exact }
body { margin: 0 auto; max-width: 1180px; padding: 28px 20px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px }
h2 { margin: 0 0 4px; font-size: 17px }
h3 { margin: 18px 0 4px; font-size: 14px }
p { margin: 0 0 10px; color: var(--dim) }
main, dl { display: grid; gap: 14px; margin: 16px 0 }
main { grid-template-columns: repeat(2, minmax(0, 1fr)) }
dl { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)) }
section, dl > div, aside { padding: 16px 18px; background: var(--card); border: 1px solid var(--line); border-radius: 8px }
section { break-inside: avoid; overflow-x: auto }
section.wide { grid-column: 1 / -1 }
aside { margin-top: 16px; border-left: 4px solid var(--deny) }
aside ul { margin: 0; padding-left: 18px }
dt, small, thead, .rest { color: var(--dim) }
dd { margin: 0; font-size: 26px; font-weight: 600 }
small { display: block; font-size: 12px; font-weight: 400 }
table { width: 100%; border-collapse: collapse }
th, td { padding: 6px 10px 6px 0; border-top: 1px solid var(--line); text-align: left; font-weight: 400 }
thead th, thead td { border: 0; font-size: 12px }
.count { width: 1%; padding: 6px 0 6px 14px; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.when { white-space: nowrap; color: var(--dim); font-variant-numeric: tabular-nums }
.short, tbody th { min-width: 8em }
.detail { min-width: 14em }
.bar { width: 30% }
.bar div { display: flex; height: 12px }
.bar i { min-width: 2px }
.allow { background: var(--allow) } .pending { background: var(--pending) } .deny { background: var(--deny) }
.plain { background: var(--plain) } .other { background: var(--other) }
.legend span { margin-right: 16px }
.legend i, thead i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; border-radius: 2px }
.plot { display: flex; height: 190px; margin: 14px 0 28px; color: var(--dim); font-size: 12px }
h3 + .plot { height: 100px }
.scale { display: flex; flex-direction: column; justify-content: space-between; width: 64px; padding-right: 8px;
  line-height: 0; text-align: right }
.columns { display: flex; flex: 1; min-width: 0; border: solid var(--line); border-width: 1px 0; margin-right: 24px;
  background: linear-gradient(var(--line), var(--line)) center / 100% 1px no-repeat }
.columns div { position: relative; display: flex; flex: 1; flex-direction: column-reverse; min-width: 0; padding: 0 .15% }
.columns div:hover { background: var(--line) }
.columns i { min-height: 1px }
time { position: absolute; top: 100%; left: 0; padding-top: 6px; border-left: 1px solid var(--line); white-space: nowrap;
  text-indent: 3px }
.columns div:last-child time { display: none }
@media (max-width: 820px) { main { grid-template-columns: minmax(0, 1fr) } .bar { width: 15% }
  thead .count { white-space: normal; overflow-wrap: normal } time { width: 3.4em; white-space: normal } .plot { margin-bottom: 46px } }
`;
