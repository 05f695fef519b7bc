"""What people call each part of a note.

Wordings are separated by commas, and "…" stands for any other words and "*" for any ending.
The longest wording that fits a heading wins, so "not yet done" outranks "… done". A label that has
its value on the same line must fit with no "…".
"""

# Other alphabets have letters that look like Latin ones.
# ruff: noqa: RUF001

# Words that never change what a heading means.
FILLERS = """
    a an the my our your all key main major important critical relevant recent recently current
    currently immediate suggested recommended exact concrete overall primary brief latest known
    project core top essential notable actionable very most principal principais principales
    importante importantes clave chave atual actual recentes recientes imediato inmediato
    wichtig wichtige aktuell aktuelle ключевые основные важные
"""
# A heading that holds a word for done is not done beside any of these. With a negation or a
# proposal it is next, and with a condition it names no field.
NEGATIONS = """
    not never isn't aren't wasn't weren't hasn't haven't nothing nicht pas não non nie niet inte
    не belum chưa 未 没 沒
"""
PROPOSALS = """
    proposed planned required needed suggested recommended possible potential requested optional
    propuest* propost* sugerid* necesari* necessari* geplant* предлагаем* необходим*
"""
CONDITIONS = """
    when once if until after before be being get needs must should will would could how no
    unverified untested attempted reverted breaking expected example examples cuando quando ser será
    wenn werden если когда
"""
# List items that open with these report work, where no heading says what the list is.
DEEDS = """
    added built changed committed completed configured converted created deleted deployed
    documented extended extracted finished fixed implemented installed integrated merged migrated
    moved published pushed rebuilt refactored removed renamed replaced rewrote shipped updated
    upgraded wired wrote
"""

SYNONYMS = {
    "goal": """
        goal, goals, … goal, goal …, … objective, … objectives, objective …, task, mission, job,
        assignment, aim, purpose, intent, original task, original request, user request, core value,
        north star, task description, task overview, what we're building, what we are building,
        project goal, session goal, session objective, project goals, session goals,
        success criteria, objetivo …, objetivos, meta, objectif …, objectifs, ziel, ziele,
        obiettivo, doel, cel, amaç, hedef, цель …, цели, задача, mục tiêu, tujuan, … 目標, 目的,
        ゴール, 목적, goals …, … goals, mission …, purpose …, vision, problem statement,
        what this is, what this project is …, what we're doing, what we are doing, … trying to do,
        … trying to achieve, objetiv* …, … objetiv*, proposito, obiettiv* …, ziel …, zielsetzung,
        цели …, hedef …, amaç …, mål, cíl, мета, الهدف, लक्ष्य, เป้าหมาย, … 目标 …, … ゴール,
        … 목표 …, 任务, 目的 …, overall task, main task, objective and scope,
        what this project does …, … mission
    """,
    "now": """
        now, right now, status, … status, status …, current state …, … current state,
        current status …, position, … position, current task …, current work, current phase …,
        current step, current milestone, focus, … focus, working on, … working on, active task,
        where we are …, where things stand …, where it stands, where we left off, where i left off,
        … left off, where we stopped, stopped at, stopping point, task in progress, situation,
        snapshot, summary, executive summary, tl dr, tldr, state of …, project state, state md,
        final state, final status, project status, state summary, at a glance, where we stand …,
        where this stands …, current situation …, what is happening, resumo …, estado …,
        estado atual …, estado actual …, situação …, situación …, agora, ahora, onde paramos,
        resumo, resumen, état, état actuel …, statut …, stand, aktueller stand …, stato,
        stato attuale, huidige status, stan, durum, durum özeti, … durum, trạng thái …, phase,
        stage, active phase, active milestone, active plan, current stage …, current focus …,
        current position …, current sprint …, current iteration …, current checkpoint …,
        current activity, current slice …, where i am …, where we're at …, where i stopped …,
        where work stopped …, stopped …, state at …, state as of …, … snapshot, short version,
        one line summary, handoff summary, … ao momento, … estado, … estado atual, … estado actual,
        fase atual …, fase actual …, foco …, onde estamos …, dónde estamos …, dónde quedamos …,
        état …, où on en est …, où en est …, stand …, … stand der dinge, zustand, stato …, stan …,
        aktualny stan …, nuläge, stav, … durumu, durum …, … hiện tại, tình trạng …, … saat ini,
        ringkasan, milestone, … 当前进度 …, … 当前进展 …, … 현재 상태 …, сейчас, статус, состояние,
        текущее состояние …, текущий статус …, текущая задача, … 当前状态 …, … 目前狀態 …, 当前任务,
        当前进度, … 现状 …, … 現状 …, 状态, 狀態, 現在の状態 …, 現在の状況 …, 現在地, 現在の実装,
        현재 작업, 현재 상태 …, 현재 상황, 상태, статус …, состояние …, … состояние, текущий этап …,
        где остановились …, где мы …, поточний стан …, الحالة …, สถานะ*, … 当前阶段 …, … 项目状态 …,
        状态 …, 一句话 …, … 現在地 …, … 状況, ステータス, いま …, 현재 …, … 현황, 요약,
        当前任务阶段, current milestone …, current work …, current step …, current wave …,
        current session, current progress, … status summary, … state summary, where it stands …,
        where things are now, … right now, where you are …, active context, active focus,
        fase saat ini
    """,
    "done": """
        done, … done …, completed, … completed …, complete, finished, … finished, shipped,
        … shipped …, … accomplished …, accomplishments, … accomplishments, … achieved, achievements,
        … achievements, delivered, implemented, … implemented …, what was built …, what's built,
        what is built, what has been built, what we built …, what i built, what we did …,
        what i did …, what's working …, what is working, what works …, what worked, what changed …,
        what was changed, what was accomplished …, what we changed …, what i changed …,
        what we shipped, what's new …, what's in place …, what already works …,
        what currently works …, what this session did …, work performed, work summary,
        summary of changes, summary of work …, changes this session, latest changes,
        … changed this session, built, what was created …, what was added …, what was made …,
        what was delivered …, what happened …, what exists …, … landed …, changes, changes made …,
        changelog, change log, work log, fixed, fixes, … fixes, fixes applied, resolved,
        resolved blockers, resolved issues, recent work …, work done, work completed,
        completed work, tasks finished, previously completed, last completed, this session,
        last session summary, session summary, progress so far, recent progress, recent activity,
        goal achieved, goals achieved, feito, … feito …, concluído …, … concluídas,
        trabalho recente, hecho, … se hizo …, completado …, … realizado, fait, terminé, … été fait,
        erledigt, abgeschlossen, fatto, completato, gedaan, zrobione, tamamlanan …, tamamlananlar,
        yapılanlar, đã hoàn thành, đã làm, selesai, what i've done …, what we've built …,
        what we have …, what got built …, what was fixed …, what now works …, what is live …,
        what's live …, what just happened …, what's been built …, … built, … delivered …, … merged,
        … closed, … solved, solved …, … resolved …, added, … added, working features, … changes …,
        … change log, recent updates, updates, work this session, work so far, last action,
        last actions, actions taken, steps taken, last work, latest work, history, work history,
        … accomplishment, … feitos, … feitas, … concluid*, concluid* …, … implementad* …,
        … realizad* …, … completad* …, … resolvid*, … resuelt*, … solucionad*, … corrigid*,
        … corregid*, entregue …, … hecho, hecho …, … que funciona, logros …, cambios …,
        alterações …, mudanças …, … réalisé, … réalisés, … terminés, … ce qui marche,
        … ce qui fonctionne, fait …, … erledigt* …, … umgesetzt* …, … abgeschlossen* …, … gemacht …,
        … änderungen, fertig, … completat* …, … fatto, afgerond, klart, hotovo, wykonane …,
        ukończone …, … zrobion*, yapılan …, đã …, … thay đổi …, … sudah …, … selesai, perubahan …,
        … fixed, fixed this …, fixed in …, … bugs fixed …, … issues fixed …, fixed bugs …,
        fixed issues …, closed issues, complete features, … criteria met, … criadas, … creadas,
        … construit, … corrigés …, … corrigées …, … 做了什么 …, … 本次改动 …, … 已实现 …, … 완료 …,
        … 작업 내용, … сделано …, выполнено, готово, … 已完成 …, 完成, … 完了, 完了した …,
        実装済み …, 완료, 완료된 …, … 완료, 한 일, … реализовано …, … выполнено …, выполненн* …,
        завершено, завершенн* …, исправлено …, что работает …, … изменения, зроблено, виконано,
        تم إنجازه, … 完成的 …, … 完成了 …, … 最近完成 …, … 本次完成 …, … 本轮完成 …, … 完成内容 …,
        … 完成事项 …, … 已修复 …, … 已解决 …, … 已做 …, … 变更, … 改动, … 完了済み …, 完了タスク,
        完了事項, … やったこと …, 実施内容 …, 対応済み …, … 変更内容, … 変更点, … 한 일, … 한 것,
        … 변경 사항, 최근 작업 …, completed this session, work completed this session,
        done this session, done so far, completed so far, completed tasks, completed steps,
        completed phases, last completed step, last completed task, just completed, just finished,
        … fully working …, … already working …, … now working, … verified working,
        … confirmed working, working, … applied, … milestone history, … phase history,
        … session history, … version history, … release history, session update …, activity log,
        progress log, progress made …, what we completed, what i completed, what was verified …,
        … what was done …, … what we did …, … what changed …, … what's built …, … what works …,
        features built …, features added …, this session …, previous work …, prior work …,
        what's been done, what has been done
    """,
    "in_flight": """
        in flight, … in flight …, inflight, in progress, … in progress …, wip, work in progress,
        ongoing, ongoing …, underway, doing, active, active work …, unfinished …, half done,
        partially done, partially implemented, partially complete, partial, uncommitted changes,
        em andamento, em progresso, en curso, en progreso, en cours, in arbeit, in corso, w toku,
        devam eden …, в работе, в процессе, đang làm, … 进行中 …, … 進行中 …, 作業中, 진행중,
        … underway, … wip, wip …, … uncommitted …, in review, in development, … half done …,
        half finished …, … partially …, … partly …, … almost done …, … nearly done …,
        … mostly done …, mid edit, … em andamento …, … em curso …, … en curso …, … en progreso …,
        en proceso …, … en cours …, … in arbeit …, laufend* …, in bearbeitung, … in corso …, bezig,
        pågår, w trakcie …, … в работе …, … в процессе …, незавершен* …, в роботі, đang …, sedang …,
        قيد التنفيذ, … 正在 …, 対応中 …, 仕掛かり …, … 진행 중 …, 작업 중 …, active tasks,
        active threads, active workstreams, … being worked on …, … being built …
    """,
    "next": """
        next, next step, next steps, … next step …, … next steps …, next action, next actions,
        … next action …, … next actions …, next task, next tasks, next up, up next, next session,
        next open, what's next …, what next, … to do next …, remaining, … remaining …,
        remaining work, what remains …, what's left …, what is left …, … not done …, not yet …,
        … not yet done …, … not implemented …, … not yet implemented …, … not completed …,
        … not finished …, … not built …, … not started …, … to be done …, … to be implemented,
        … to be completed, … to be fixed, isn't done, … isn't done …, incomplete …, pending, todo,
        … todo …, todos, … todos, to do, to dos, backlog, … what's next …, next up …, … next work …,
        … next priorities …, … still needed …, … still open …, still to …, what's missing …,
        what is missing …, missing features, gaps, … gaps, loose ends, nice to have,
        possible improvements, … improvements to make, future work, where to start …, start here,
        first thing …, left to do, … por hacer, … que falta …, before release …, before launch …,
        before merge …, upcoming …, planned …, plan of action, action items, open items, open tasks,
        open work, open threads, outstanding …, follow ups, … follow ups, followups, priorities,
        … priorities, resume, resume here, resume point, resume instructions, … to resume …,
        … to continue …, resuming …, próximo …, próximos …, próxima …, próximo passo,
        próximos passos, próximos pasos, próximo paso, siguiente …, siguientes …, pendente …,
        pendentes, pendências, pendiente …, pendientes, a fazer, o que falta …, prochaine …,
        prochaines …, à faire, reste à faire, nächste …, nächster …, nächste schritte, offen,
        offene punkte, prossimi passi, da fare, volgende …, następne kroki, sonraki …, sıradaki …,
        yapılacaklar, devam edilecekse, … selanjutnya, … next …, … upcoming, … pending …,
        … outstanding, … deferred …, … postponed, later, parked …, … ideas, … follow up …,
        … followups, … action items …, … to do …, … left, still …, open, open points …,
        open loops …, open ends, … to fix, … to finish …, … to build, … to implement, missing,
        missing …, … future …, … technical debt …, … tech debt …, recommendations,
        … recommendations, … resume …, continue …, … continuation …, … pick up …, … proxim* …,
        … siguient* …, … pendent* …, … pendient* …, … pendenc* …, … retomar …, retomada …,
        … continuar …, falta …, … a fazer, … prochain* …, … à faire …, … restant* …, reste …,
        … reprendre …, … nachst* …, offene aufgaben …, noch …, ausstehend* …, … prossim* …,
        … da fare …, nog te doen, nästa …, att göra, další kroky, następn* …, do zrobienia …,
        kalan …, bekleyen …, … tiếp theo …, còn lại …, … cần làm …, chưa …, … berikutnya, belum …,
        … to make, … to change, … backlog …, … design debt, prochaine étape, nächster schritt,
        siguiente paso, prossimo passo, … 接下来 …, … 待完成 …, 今後の …, … 다음 작업 …, далее,
        дальше, что дальше, следующий …, следующие …, осталось, … 下一步 …, … 待办 …, … 待辦 …,
        … 未完成 …, … 没做 …, … 未做 …, … 未实现 …, 后续 …, 次の …, 次に …, 残り …, 残タスク,
        未完了 …, 다음 …, 다음 단계, 남은 …, 할 일, … следующ* …, … осталось …, … дальше,
        дальнейш* …, … продолжить …, … сделать, наступн* …, الخطوات التالية, अगले कदम, ขั้นตอนถัดไป,
        … 下次 …, … 剩余 …, … 遗留 …, … 待做 …, … 待处理 …, … 後續 …, … 下一阶段 …, 次回 …,
        … 残作業 …, … 残課題 …, … 未着手 …, … 未実装 …, … 未対応 …, … やること …, 再開 …, … 할 일 …,
        미완료 …, 향후 …, 이어서 …, следующий шаг, следующие шаги, pending todos, pending tasks,
        pending work, pending items, remaining tasks, remaining steps, next milestone, next phase,
        next goal, next priority, … done next …, … stubbed …, stubs, … not verified …,
        … not tested …, unverified …, untested …, to make …, to complete …, … ticket breakdown,
        … implementation plan, … migration plan, … action plan, … execution plan, … enhancements,
        … wishlist, manual steps …, … steps to finish …, when you return …, when you come back …
    """,
    "blocked": """
        blocked, blocked by, blocked on, blocker, blockers, … blocker …, … blockers …, blocking …,
        blockers concerns, blockers and concerns, blocked waiting on, waiting, waiting on,
        awaiting …, stuck …, impediments, obstacles, concerns, known issues …, current issue …,
        current issues …, current problem …, open problems, known problems, open bugs,
        … known issues …, unresolved …, outstanding issues, … needs attention, needs from …,
        user action required, problemas conhecidos, problemas conocidos, problèmes connus,
        bekannte probleme, известные проблемы, … 已知问题 …, what's broken …, what is broken,
        … not working …, bloqueios …, bloqueado, bloqueos …, bloqueadores, blocages, bloqué,
        blockiert, blocchi, blokady, engeller, блокеры, заблокировано, … 阻塞 …, 卡点, 已知问题 …,
        ブロッカー, 既知の問題, 블로커, 차단 …, 막힌 …, 알려진 이슈, issues, problems, bugs,
        … open issues …, active issues …, … known bugs …, known failures …, broken, … is broken …,
        … still broken …, … blocked …, … waiting on …, … waiting for …, on hold, needs user …,
        needs human …, needs input …, needed from …, … bloqueio* …, … bloqueo* …, … bloqueador* …,
        … bloquead* …, impediment*, problemas, problemas abertos, problemas abiertos,
        bugs conhecidos …, bugs conocidos …, aguardando …, … blocage* …, … bloquant* …,
        en attente …, offene probleme …, bekannte fehler …, problemi noti …, problemi aperti …,
        bekende problemen, kända problem, znane problemy …, bilinen sorunlar …, … блокер* …,
        проблемы, открытые проблемы …, відомі проблеми, vấn đề …, kendala …, … 卡在 …, … 卡点 …,
        … 当前问题 …, … 已知問題 …, 課題, 既知の課題 …, … 블로커 …, 알려진 문제 …, 미해결 …,
        … bugs conocidos …, … bugs conhecidos …, open blockers, active blockers, … concerns,
        … action required …, … actions required …, … needs a human …, … needs owner …,
        … needs you …, … what's broken …
    """,
    "decisions": """
        decision, decisions, … decisions …, decision log, decisions made, decided, … decided,
        choices, … choices, trade offs, tradeoffs, deviations …, rationale, decisões …,
        … entscheidungen, beslissingen, decyzje, … kararlar, keputusan, … 决策 …, … 決策 …,
        … 决定 …, … 決定 …, … 결정 …, 결정사항, … decision …, decided …, … agreed, settled …,
        … trade offs, … tradeoffs, … rationale, … decisoes …, … decisiones …, decisão …,
        … décisions …, … entscheidung* …, … decisioni …, … besluiten, beslut, rozhodnutí,
        … decyzje …, … kararlar* …, … решения …, … рішення, … quyết định …, … keputusan …, القرارات,
        … 判断, … 결정* …, kritik teknik kararlar, teknik kararlar, technical decisions,
        design decisions, architecture decisions, architectural decisions, locked decisions,
        recommended direction, chosen …
    """,
    "dead_ends": """
        dead end, dead ends, … dead ends …, failed approaches, failed …, … failed, what failed …,
        … didn't work …, … did not work …, … doesn't work …, what didn't work, tried, … tried …,
        attempts, do not retry …, don't retry …, … not to try, … não funcionou, … no funcionó,
        impasses, sackgassen, vicoli ciechi, тупики, … не сработало, 失败的 …, 失敗した …, 실패한 …,
        … failed attempts …, … failed approaches …, … attempts, … rejected …, … abandoned …,
        … discarded …, … ruled out …, alternatives considered, … negative results …, … descartad* …,
        tentativas …, intentos fallidos …, … pas marché …, … pas fonctionné …,
        … nicht funktioniert …, verworfen* …, … не работало, … 失败尝试 …, … 走不通 …, … 已排除 …,
        … 試したこと …, … 시도* …, … reverted, … do not redo …
    """,
    "facts": """
        facts, … facts …, facts established, don't re derive, don't re derive …, do not re derive …,
        don't rederive, context for …, background, notes for …, note for …, … notes for …,
        notes for next agent …, notes for next session …, context for next …, environment,
        environment …, technical notes, implementation notes, important notes, key notes, warning,
        warnings, gotcha, gotchas, … gotchas …, caveats, pitfalls, traps, watch out …, constraints,
        … constraints …, assumptions, invariants, limitations, findings, discoveries,
        … things to know, good to know, … need to know, … to remember, … reminders, … to note,
        remember, keep in mind, technical details, root cause, things to know …, what to know …,
        … should know …, important, … quirks …, … footguns …, … landmines …, tips, guardrails,
        read this first, armadilhas …, trampas …, pièges …, contexto …, avisos, contexte, kontext,
        hinweise, contesto, bağlam, lưu ý, … environment, … gotcha, … caveats …, … pitfalls …,
        … traps …, … warnings …, … limitations …, limits, … findings …, … discoveries, … discovered,
        observations, … observations, … invariants …, … assumptions …, … rules …, … conventions …,
        … preferences, risks, do not …, don't …, … not to do, … to avoid, … must know …,
        … worth knowing, … easy to miss, … that will bite …, sharp edges …, heads up, reminders …,
        non negotiables, important information, important details, design notes, developer notes,
        notes to …, handoff notes, notas importantes …, notas técnicas …, notas para …,
        observações …, observaciones …, … regras …, … reglas …, restrições …, restricciones …,
        limitações …, limitaciones …, cuidados …, atenção …, advertencias …, riscos …, riesgos …,
        ambiente, entorno, convenções …, convenciones …, … à savoir, … à retenir,
        points d'attention …, contraintes …, … règles …, environnement, … hinweise …, … regeln,
        … fallstricke …, … stolper*, einschränkungen …, umgebung, vincoli …, avvertenze, uwagi …,
        … notlar, dikkat …, … lưu ý …, ghi chú …, catatan …, … for next agent, … for next chat,
        … to next agent, … risks …, грабли, … 踩坑 …, … 踩过的坑 …, контекст, факты, важно, 背景,
        上下文, … 注意事项, … 注意, … 需要注意 …, … 事实, … 注意事項, 注意点, 기억할 것, 주의사항,
        주의 사항, … правила …, … ограничения …, … нюансы, подводные камни …, окружение, контекст …,
        важно …, … 约束 …, … 约定 …, … 限制 …, … 风险 …, … 规则, … 环境, … 坑 …, … 易错点, 注意 …,
        背景 …, … 备注, … 制約 …, … ルール, 前提 …, … 環境, … ハマり …, … 落とし穴 …, 申し送り …,
        주의* …, … 제약* …, … 규칙, … 환경, … 함정, environment notes, session notes,
        … blocking constraints …, … anti patterns …, … rule, … risk, … constraint, … research flags,
        … diagnosis …, … root cause …, … root causes, … things to watch …, … be aware …,
        … principles, … guardrails …, … boundaries
    """,
    "files": """
        files, … files …, file changes, files changed, … files changed …, files touched,
        files modified, … files modified …, files created, … files created …, files to know,
        files created modified, modified files, changed files, files that will change, working set,
        file map, file locations, where things live, where things are, where everything is,
        code map, repository map, repo map, … paths, file references, file list, paths, artifacts,
        ficheiros …, file modificati, bestanden, pliki, … dosyalar, … file map …, … file index,
        file inventory, file manifest, … artifacts, … artefacts, code locations, … code pointers,
        entry points, where to look …, where to find …, … arquivos …, … archivos …, … fichiers …,
        … dateien …, file principali, file chiave, … bestanden, … filer, … soubory, … pliki …,
        … dosyalar* …, … tệp …, … berkas …, … places to read …, … to read first, … 文件, … 檔案,
        … ファイル, … 파일, … файлы …, … файли, الملفات, … 文件清单 …, … 文件列表 …, … 文件索引 …,
        … 关键文件 …, … ファイル一覧, … 파일 목록, 变更文件, 修改文件, required reading …,
        read first, reading order, … documents, … docs, documentation available,
        uncommitted files …, … files updated …
    """,
    "agents": """
        agents, sub agents, subagents, sub agents …, subagents …, active agents, running agents,
        background agents, background tasks, background jobs, awaited results, delegated …
    """,
    "access": """
        access, access …, credentials, secrets, secrets …, required access, credenciais,
        credenciales, accès, zugänge, доступы, 凭据, 認証情報, … credentials …, … secrets,
        … accounts, logins, credenciais …, credenciales …, identifiants, zugangsdaten
    """,
    "lessons": """
        lesson, lessons, lessons learned, learnings, … learned, takeaways, insights, … mistakes …,
        lições …, lecciones …, aprendizados, leçons …, erkenntnisse, уроки, … 教训, 教訓, 学び,
        교훈, 배운 점, … lessons …, … learnings …, … takeaways, … insights, aprendizaj* …,
        aprendizados …, … erkenntnisse, lezioni …, wnioski, bài học …, … уроки, … 经验 …, … 教訓 …,
        … 교훈
    """,
    "rollback": """
        rollback, roll back, rollback plan, … rollback plan …, rollback steps, rollback procedure,
        rollback strategy, rollback instructions, … to roll back, … to rollback, … to undo,
        … to revert, undo, recovery plan, backout plan, if something went wrong,
        if something goes wrong, plano de reversão, plan de reversión, retour arrière, откат,
        план отката, 回滚 …, ロールバック …, 롤백 …
    """,
    "written_at": """
        date, updated, last updated, last update, updated at, updated on, last modified, generated,
        generated at, generated on, created, created at, written, written at, saved, saved at,
        timestamp, time, as of, session date, handoff date, paused, paused at, freshness, data,
        fecha, atualizado, atualizado em, última atualização, última actualización, actualizado,
        mis à jour, dernière mise à jour, datum, tarih, son güncelleme, cập nhật, last updated at,
        last updated on, last saved, last verified, checkpoint date, date time, atualização,
        actualización, mise à jour, aktualisiert, zuletzt aktualisiert, letzte aktualisierung,
        aggiornato, ultimo aggiornamento, bijgewerkt, ostatnia aktualizacja, ngày,
        cập nhật lần cuối, tanggal, terakhir diperbarui, snapshot date, дата, обновлено, 日期,
        更新时间, 更新時間, 最后更新, 更新日, 最終更新, 日付, 날짜, 작성일, 최종 업데이트,
        마지막 업데이트, последнее обновление, дата обновления, оновлено, 更新, 更新日期, 最近更新,
        最後更新, 最終更新日, 更新日時, 기준일, 갱신, 최종 갱신, 업데이트
    """,
    "kind": "type, kind, checkpoint type",
    # A date as a label, and what was done as a heading.
    "last": "last session, last activity, previous session, última sessão, última sesión",
    # The next two change their meaning with the format, and often wrap other fields.
    "state": "state, … state",
    "context": """
        context, … context, accumulated context, context snapshot, notes, additional notes,
        other notes, general notes, notas, remarques, notizen, заметки, メモ, 메모
    """,
    # These hold several fields, told apart by a box, a status or an inner label.
    "mixed": """
        progress, … progress, progress …, tasks, task list, checklist, plan, roadmap, milestones,
        phases, session continuity, continuity, continuity ledger, project reference, session,
        session info, session log, metadata, risk context, checkpoint, quick checkpoint,
        pre risk checkpoint, handoff, progresso, progreso, fortschritt, прогресс, 进度, 進捗,
        진행 상황, … checklist, … roadmap, … tracker, task board, work items, … progres …,
        progresso …, progreso …, avance, avancement, voortgang, postęp, ilerleme, tiến độ …, … 进度,
        進捗 …, 里程碑, … checklist …, … roadmap …, … milestones, phase overview, phase summary,
        … task list, … tracking
    """,
    # These hold a field's word, or sit under its heading, without being that field.
    "other": """
        verification goals, verification status, validation …, test plan, testing …, test checklist,
        … test checklist, test status, how to test, how to verify, how to run …,
        acceptance criteria, abort criteria, definition of done, git status, open decisions,
        pending decisions, decisions needed, decisions pending, decisions to make, open questions,
        … questions, pending verification, open questions …, questions, non goals, out of scope,
        file structure, project structure, why it's risky, performance metrics, … verification …,
        test results …, test coverage …, qa checklist, … acceptance …, … criteria, done when …,
        done means …, what done …, how to use …, how to build …, how to deploy …, … non goals,
        … out of scope …, git state, github status, repo status, repository status, repo state,
        repository state, … status codes, state machine …, state management …, … folder structure,
        directory structure, repository structure, … open decisions …, … decisions needed …,
        … decisions pending …, … pending decisions …, … decision needed …, … decisions required …,
        unresolved decisions …, unresolved questions …, decisões pendentes …, decisões em aberto …,
        decisiones pendientes …, offene entscheidungen …, offene fragen …, … verificação …,
        … verificación …, … vérification …, critérios …, criterios …, … next js …, … git state,
        … git status, … project structure, tests run …, tests executed …, testes …, pruebas …,
        tests ejecutados …, открытые вопросы …, проверка …, … 完成标准 …, … 完成条件 …,
        … 完成定义 …, … 验收 …, … 待决定 …, … 待决策 …, … 完了条件 …, … 未決定 …, … 완료 기준 …,
        … 완료 조건 …, roadmap evolution, resume file, … test checklist …, … testing checklist …,
        … qa checklist …, how to test …, how to verify …
    """,
}
