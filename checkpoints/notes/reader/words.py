"""Words that change how a heading or a passage is to be taken, without naming a field."""

# Words that never change what a heading means.
FILLERS = """
    a an the my our your all key main major important critical relevant recent recently current
    currently immediate suggested recommended exact concrete overall primary brief latest known
    project core top essential notable actionable very most already just actually successfully
    additional misc honest quick detailed useful principal principais principales importante
    importantes clave chave atual actual recentes recientes imediato inmediato wichtig wichtige
    aktuell aktuelle aktuelles aktueller ключевые основные важные уже
"""
# "Completed tasks" and "Pending items" say no more than "Completed" and "Pending".
GENERIC = "task tasks item items work list features things steps phases points summary overview"
TIMES = (
    r"(?:in |during |from )?this (?:session|round|pass|run|chat)|so far|to date|today(?!.s)"
    r"|(?:en |n|d)?esta se[sc]\w+|(?:dans )?cette session|in dieser (?:session|sitzung)"
    r"|в этой сессии"
)
# What follows one of these only qualifies the words before it, as in "Lessons for next time".
LINKS = "for from in on of to that about since during by at with before after per"
# A heading that holds a word for done is not done beside any of these. With a negation or a
# proposal it is next, and with a condition it names no field.
NEGATIONS = """
    not never isn't aren't wasn't weren't hasn't haven't nothing nicht pas não non nie niet inte не
    belum chưa 未 没 沒
"""
PROPOSALS = """
    proposed planned required needed suggested recommended possible potential requested optional
    propuest* propost* sugerid* necesari* necessari* geplant* предлагаем* необходим*
"""
CONDITIONS = """
    when once if until after before be being get needs must should will would could how no why where
    unverified untested attempted reverted breaking expected example examples cuando quando ser será
    wenn werden если когда
"""
SETTLED = "done completed fixed resolved closed accomplished achieved cleared"
# "Current" and "Important" make no field of these.
REFERENCE = """
    architecture schema schemas structure layout stack commands command links urls url references
    resources endpoints routes api apis model models design configuration config setup flow workflow
    branch commit components dependencies scripts types data shape metrics directory
"""
# A passage that opens with one of these reports work.
DEEDS = """
    added adjusted analyzed applied audited built bumped changed cleaned closed committed completed
    configured confirmed connected consolidated converted corrected created defined deleted deployed
    designed diagnosed disabled documented drafted dropped enabled enhanced established expanded
    extended extracted finished fixed generated hardened implemented improved initialized installed
    integrated introduced investigated landed launched made merged migrated modified moved optimized
    patched polished ported prepared published pushed ran rebuilt recorded redesigned reduced
    refactored refined refreshed released removed renamed reorganized repaired replaced resolved
    restored restructured reviewed reworked rewrote scaffolded shipped simplified standardized
    switched synced tested tightened upgraded updated validated verified wired wrote
"""
# The same in other languages, as the starts of words.
FOREIGN_DEEDS = """
    adicionad agregad añadid actualizad atualizad corregid corrigid cread criad eliminad removid
    implementad ajouté corrigé créé добавлен добавил исправлен исправил обновлен обновлён создан
    реализован удален удалён настроен 新增 修复 完成了 实现了 已完成 已修复 已实现 已添加 添加了
"""
# A passage about a test that holds one of these says how it went.
OUTCOMES = """
    pass passed passes passing failed fails failing green clean ok succeeded successful* verified
    confirmed ran unverified aprovad* passaram passou pasan pasaron exitos* réussi* verts bestanden
    grün прош* проход* успешн* lulus
"""
# A passage that opens with one of these asks for work.
ORDERS = """
    add address apply ask build check choose clean commit complete configure confirm connect
    consider continue convert create decide define delete deploy enable ensure evaluate expand
    explore extend extract finalize finish fix generate get implement improve integrate investigate
    make merge migrate move prepare publish push refactor remove rename replace rerun resolve review
    rewrite rotate run send set ship start switch test try update upgrade validate verify wire write
"""
# Under a heading with one of these, orders are standing instructions and not the next steps.
MANUALS = """
    how setup set install* usage use using run running command* start quickstart getting deploy*
    build building workflow* flow* process procedure* protocol runbook guide instructions local
    develop* troubleshoot* debug* recipe* example* option* feature* capabilit* overview reproduc*
    repro prompt* pipeline* scope requirement* config* release* maintenance operat* tests adding
    restore routine loop script* behavio* solution* method* approach architecture
"""
