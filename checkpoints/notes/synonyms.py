"""What people call each part of a note.

Wordings are separated by commas, and "…" stands for any other words. The longest wording that
fits a heading wins, so "not yet done" outranks "… done". A label that has its value on the same
line must fit with no "…".
"""

# Other alphabets have letters that look like Latin ones.
# ruff: noqa: RUF001

# Words that never change what a heading means.
FILLERS = """
    a an the my our your all key main major important critical relevant recent recently current
    currently immediate suggested recommended exact concrete overall primary brief latest known
"""
NEGATIONS = "not never isn't aren't wasn't weren't hasn't haven't nicht pas não не 未 没"
CONDITIONS = "when once if until after before be needs must should will proposed planned required"

SYNONYMS = {
    "goal": """
        goal, goals, … goal, goal …, … objective, … objectives, objective …, task, mission, job,
        assignment, aim, purpose, intent, original task, original request, user request, core value,
        north star, task description, task overview, what we're building, what we are building,
        project goal, session goal, session objective, project goals, session goals,
        success criteria, objetivo …, objetivos, meta, objectif …, objectifs, ziel, ziele,
        obiettivo, doel, cel, amaç, hedef, цель …, цели, задача, mục tiêu, tujuan, … 目标, … 目標,
        目的, ゴール, … 목표, 목적
    """,
    "now": """
        now, right now, status, … status, status …, current state …, … current state,
        current status …, position, … position, current task …, current work, current phase …,
        current step, current milestone, focus, … focus, working on, … working on, active task,
        where we are …, where things stand …, where it stands, where we left off, where i left off,
        … left off, where we stopped, stopped at, stopping point, task in progress, situation,
        snapshot, summary, executive summary, tl dr, tldr, state of …, project state, state md,
        final state, final status, project status, state summary, at a glance, where we stand …,
        where this stands …, current situation …, what is happening, resumo …, … 当前进度 …,
        … 当前进展 …, … 현재 상태 …, estado …, estado atual …, estado actual …, situação …,
        situación …, agora, ahora, onde paramos, resumo, resumen, état, état actuel …, statut …,
        stand, aktueller stand …, stato, stato attuale, huidige status, stan, durum, durum özeti,
        … durum, сейчас, статус, состояние, текущее состояние …, текущий статус …, текущая задача,
        trạng thái …, … 当前状态 …, … 目前狀態 …, 当前任务, 当前进度, … 现状 …, … 現状 …, 状态,
        狀態, 現在の状態 …, 現在の状況 …, 現在地, 現在の実装, 현재 작업, 현재 상태 …, 현재 상황,
        상태
    """,
    "done": """
        done, … done …, completed, … completed …, complete, finished, … finished, shipped,
        … shipped …, … accomplished …, accomplishments, … accomplishments, … achieved, achievements,
        … achievements, delivered, … delivered, implemented, … implemented …, what was built …,
        what's built, what is built, what has been built, what we built …, what i built,
        what we did …, what i did …, what's working …, what is working, what works …, what worked,
        what changed …, what was changed, what was accomplished …, what we changed …,
        what i changed …, what we shipped, what's new …, what's in place …, what already works …,
        what currently works …, what this session did …, work performed, work summary,
        summary of changes, summary of work …, changes this session, latest changes,
        … changed this session, built, … 做了什么 …, … 本次改动 …, … 已实现 …, やったこと …,
        … 완료 …, … 작업 내용, what was created …, what was added …, what was made …,
        what was delivered …, what happened …, what exists …, … landed …, changes, changes made …,
        … changes, changelog, change log, work log, fixed, … fixed …, fixes, … fixes, fixes applied,
        resolved, … resolved, resolved …, resolved blockers, resolved issues, recent work …,
        work done, work completed, completed work, tasks finished, previously completed,
        last completed, this session, last session summary, session summary, progress so far,
        recent progress, recent activity, goal achieved, goals achieved, feito, … feito …,
        concluído …, … concluídas, trabalho recente, hecho, … se hizo …, completado …, … realizado,
        fait, terminé, … été fait, erledigt, abgeschlossen, fatto, completato, gedaan, zrobione,
        tamamlanan …, tamamlananlar, yapılanlar, … сделано …, выполнено, готово, đã hoàn thành,
        đã làm, selesai, … 已完成 …, 完成, … 完了, 完了した …, 実装済み …, 완료, 완료된 …, … 완료,
        한 일
    """,
    "in_flight": """
        in flight, … in flight …, inflight, in progress, … in progress …, wip, work in progress,
        ongoing, ongoing …, underway, doing, active, active work …, unfinished …, half done,
        partially …, partially done, partially implemented, partially complete, partial,
        uncommitted …, uncommitted changes, em andamento, em progresso, en curso, en progreso,
        en cours, in arbeit, in corso, w toku, devam eden …, в работе, в процессе, đang làm,
        … 进行中 …, … 進行中 …, 作業中, 진행 중 …, 진행중
    """,
    "next": """
        next, next …, … next, next step, next steps, … next step …, … next steps …, next action,
        next actions, … next action …, … next actions …, next task, next tasks, next up, up next,
        next session, next open, what's next …, what next, … to do next …, remaining, … remaining …,
        remaining work, what remains …, what's left …, what is left …, … not done …, not yet …,
        … not yet done …, … not implemented …, … not yet implemented …, … not completed …,
        … not finished …, … not built …, … not started …, … to be done …, … to be implemented,
        … to be completed, … to be fixed, isn't done, … isn't done …, incomplete …, pending,
        pending …, … pending, todo, … todo …, todos, … todos, to do, … to do, to dos, backlog,
        … what's next …, next up …, … next work …, … next priorities …, … still needed …,
        … still open …, still to …, what's missing …, what is missing …, missing features, gaps,
        … gaps, loose ends, nice to have, possible improvements, … improvements to make,
        future work, where to start …, start here, first thing …, left to do, … por hacer,
        … que falta …, … 接下来 …, … 待完成 …, 今後の …, … 다음 작업 …, before release …,
        before launch …, before merge …, … backlog, upcoming …, planned …, plan of action,
        action items, open items, open tasks, open work, open threads, outstanding …, follow up …,
        follow ups, … follow ups, followups, future …, priorities, … priorities, deferred …, resume,
        resume here, resume point, resume instructions, … to resume …, … to continue …, pick up …,
        resuming …, próximo …, próximos …, próxima …, próximo passo, próximos passos,
        próximos pasos, próximo paso, siguiente …, siguientes …, pendente …, pendentes, pendências,
        pendiente …, pendientes, a fazer, o que falta …, prochaine …, prochaines …, à faire,
        reste à faire, nächste …, nächster …, nächste schritte, offen, offene punkte,
        prossimi passi, da fare, volgende …, następne kroki, sonraki …, sıradaki …, yapılacaklar,
        devam edilecekse, далее, дальше, что дальше, следующий …, следующие …, осталось,
        … tiếp theo, … selanjutnya, … 下一步 …, … 待办 …, … 待辦 …, … 未完成 …, … 没做 …, … 未做 …,
        … 未实现 …, 后续 …, 次の …, 次に …, 残り …, 残タスク, 未完了 …, 다음 …, 다음 단계, 남은 …,
        할 일
    """,
    "blocked": """
        blocked, blocked …, … blocked, blocked by, blocked on, blocker, blockers, … blocker …,
        … blockers …, blocking …, blockers concerns, blockers and concerns, blocked waiting on,
        waiting, waiting on, waiting on …, waiting for …, awaiting …, stuck …, impediments,
        obstacles, concerns, open issues …, known issues …, current issue …, current issues …,
        current problem …, open problems, known problems, known bugs …, open bugs, … known issues …,
        unresolved …, outstanding issues, … needs attention, needs from …, user action required,
        problemas conhecidos, problemas conocidos, problèmes connus, bekannte probleme,
        известные проблемы, … 已知问题 …, what's broken …, what is broken, … not working …,
        bloqueios …, bloqueado, bloqueos …, bloqueadores, blocages, bloqué, blockiert, blocchi,
        blokady, engeller, блокеры, заблокировано, … 阻塞 …, 卡点, 已知问题 …, ブロッカー,
        既知の問題, 블로커, 차단 …, 막힌 …, 알려진 이슈
    """,
    "decisions": """
        decision, decisions, … decisions …, decision log, … decision, decisions made, decided,
        … decided, choices, … choices, trade offs, tradeoffs, deviations …, rationale, decisões …,
        decisiones …, décisions …, … entscheidungen, decisioni …, beslissingen, decyzje, … kararlar,
        … решения, quyết định …, keputusan, … 决策 …, … 決策 …, … 决定 …, … 決定 …, … 결정 …,
        결정사항
    """,
    "dead_ends": """
        dead end, dead ends, … dead ends …, failed approaches, failed …, … failed, what failed …,
        … didn't work …, … did not work …, … doesn't work …, what didn't work, tried, … tried …,
        attempts, abandoned …, rejected …, ruled out …, do not retry …, don't retry …, … not to try,
        … não funcionou, … no funcionó, impasses, sackgassen, vicoli ciechi, тупики, … не сработало,
        失败的 …, 失敗した …, 실패한 …
    """,
    "facts": """
        facts, … facts …, facts established, don't re derive, don't re derive …, do not re derive …,
        don't rederive, context for …, background, notes for …, note for …, … notes for …,
        notes for next agent …, notes for next session …, context for next …, environment,
        environment …, technical notes, implementation notes, important notes, key notes, warning,
        warnings, … warnings, gotcha, gotchas, … gotchas …, caveats, … caveats, pitfalls,
        … pitfalls, traps, … traps, watch out …, constraints, … constraints …, assumptions,
        … assumptions, invariants, limitations, … limitations, findings, … findings, discoveries,
        … things to know, good to know, … need to know, … to remember, … reminders, … to note,
        remember, keep in mind, technical details, root cause, things to know …, what to know …,
        … should know …, important, … quirks …, … footguns …, … landmines …, tips, … conventions,
        … rules, guardrails, read this first, armadilhas …, trampas …, pièges …, грабли, … 踩坑 …,
        … 踩过的坑 …, contexto …, avisos, contexte, kontext, hinweise, contesto, bağlam, контекст,
        факты, важно, lưu ý, 背景, 上下文, … 注意事项, … 注意, … 需要注意 …, … 事实, … 注意事項,
        注意点, 기억할 것, 주의사항, 주의 사항
    """,
    "files": """
        files, … files …, file changes, files changed, … files changed …, files touched,
        files modified, … files modified …, files created, … files created …, files to know,
        files created modified, modified files, changed files, files that will change, working set,
        file map, file locations, where things live, where things are, where everything is,
        code map, repository map, repo map, … paths, file references, file list, paths, artifacts,
        arquivos …, archivos …, ficheiros …, fichiers …, … dateien, file modificati, bestanden,
        pliki, … dosyalar, … файлы, … 文件, … 檔案, … ファイル, … 파일
    """,
    "agents": """
        agents, sub agents, subagents, sub agents …, subagents …, active agents, running agents,
        background agents, background tasks, background jobs, awaited results, delegated …
    """,
    "access": """
        access, access …, credentials, credentials …, … credentials, secrets, secrets …,
        required access, credenciais, credenciales, accès, zugänge, доступы, 凭据, 認証情報
    """,
    "lessons": """
        lesson, lessons, lessons …, lessons learned, … lessons, learnings, … learnings, … learned,
        takeaways, insights, … mistakes …, lições …, lecciones …, aprendizados, leçons …,
        erkenntnisse, уроки, … 教训, 教訓, 学び, 교훈, 배운 점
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
        timestamp, time, as of, last activity, last session, session date, handoff date, paused,
        paused at, freshness, data, fecha, atualizado, atualizado em, última atualização,
        última actualización, actualizado, mis à jour, dernière mise à jour, datum, tarih,
        son güncelleme, дата, обновлено, cập nhật, 日期, 更新时间, 更新時間, 最后更新, 更新日,
        最終更新, 日付, 날짜, 작성일, 최종 업데이트, 마지막 업데이트
    """,
    "kind": "type, kind, checkpoint type",
    # The next two change their meaning with the format, and often wrap other fields.
    "state": "state, … state",
    "context": "context, … context, accumulated context, context snapshot",
    # These hold several fields, told apart by a box, a status or an inner label.
    "mixed": """
        progress, … progress, progress …, tasks, task list, checklist, plan, roadmap, milestones,
        phases, session continuity, continuity, continuity ledger, project reference, session,
        session info, session log, metadata, risk context, checkpoint, quick checkpoint,
        pre risk checkpoint, handoff, progresso, progreso, fortschritt, прогресс, 进度, 進捗,
        진행 상황
    """,
    # These hold a field's word, or sit under its heading, without being that field.
    "other": """
        verification …, … verification, verification goals, verification status, validation …,
        test plan, testing …, test checklist, … test checklist, test status, how to test,
        how to verify, how to run …, acceptance criteria, abort criteria, definition of done,
        git status, open decisions, pending decisions, decisions needed, decisions pending,
        decisions to make, open questions, … questions, pending verification, open questions …,
        questions, non goals, out of scope, file structure, project structure, why it's risky,
        performance metrics, next js …
    """,
}
