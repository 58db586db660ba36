"""Word classes, which let the classifier carry what it learned of one word over to its kin."""

_CLASSES = {
    "CHANGE": """add remove delete drop rename move put refactor split break extract pull factor
        inline merge combine dedupe simplify clean cleanup tidy fix make use switch swap replace
        change update bump upgrade downgrade pin convert port migrate turn rewrite reword rephrase
        implement write create generate build set setup handle catch raise throw return pass
        accept allow support skip ignore sort filter stop keep print log output display hide
        center align indent wrap format reformat escape validate assert mock cache optimize
        optimise speed parallelize limit cap increase decrease reduce lower shorten improve
        polish document comment uncomment annotate deprecate expose export import enable disable
        revert undo restore finish complete fill wire hook integrate store save load send compute
        calculate count plot draw label include exclude strip trim normalize round initialize
        init reset exit link mention translate apply warn prompt prefer avoid ensure treat reuse
        copy group resolve address solve correct patch repair modify edit adjust tweak extend
        generalize reorder reorganize restructure modernize harden scaffold stub insert append
        prepend introduce provide declare register install configure parse render resize rotate
        style highlight color bold capitalize sanitize serialize encode decode encrypt compress
        consolidate unify standardize centralize decouple isolate encapsulate separate rework
        redo redesign revise enhance expand shrink collapse condense prune purge clear eliminate
        prevent enforce require restrict reject block suppress silence redirect fetch download
        upload call pad join increment record track collect capture attach bind inject override
        subclass adapt amend alter rearrange shift flip invert reverse toggle sync refresh place
        commit lint bundle publish schedule trigger notify embed quote unwrap dump yield""",
    "TELL": """explain describe summarize summarise tell clarify elaborate remind understand know
        wonder wondering curious confused mean means meaning difference recommend suggest""",
    "STUDY": """review audit analyze analyse analysis investigate research explore trace assess
        evaluate critique identify inspect survey scan examine study overview architecture tour""",
    "WHOLE": """codebase repo repository project everywhere overall whole entire across throughout
        every everything system""",
    "WH": "what whats why how where wheres which who whose",
    "BE": "is are was were isn't aren't wasn't does did doesn't didn't has am",
    "MODAL": "can could would will won't wouldn't couldn't shall may might",
    "MUST": "should shouldn't must needs need ought want",
    "THE": "the a an this that these those all each some any my our its their another",
    "IT": "it them it's that's they",
    "PREP": "in on at to for from with into of by as about after before",
    "IF": "if when whenever once unless while since because",
    "FAULT": """error errors bug broken broke fails failing failed fail crash crashes crashing
        wrong hangs missing incorrect typo leak exception""",
    "YES": """yes yeah yep yup sure ok okay alright absolutely definitely proceed continue ahead
        agreed""",
    "THANKS": "thanks thank thx cheers hi hello hey morning bye",
}
# Spanish, Portuguese, French, German, Italian, Dutch, Russian, Polish, Czech, Turkish,
# Indonesian, Vietnamese, Chinese, Japanese and Korean, also as typed without accents.
_IN_OTHER_LANGUAGES = {
    "CHANGE": """añade añadir agrega agregar crea crear corrige corregir arregla arreglar cambia
        cambiar elimina eliminar quita borra haz pon modifica modificar actualiza actualizar
        implementa implementar escribe genera soluciona resuelve resolver mejora aplica adicione
        adicionar crie criar corrija corrigir faça faca altere alterar mude remova remover
        atualize implemente ajuste coloque melhore ajoute ajouter crée cree créer créez corriger
        modifie modifier supprime fais mets remplace écris implémente füge erstelle erstellen
        ändere ändern entferne lösche behebe beheben schreibe mach mache baue implementiere
        aggiungi correggi rimuovi scrivi voeg maak verwijder добавь добавить исправь исправить
        создай создать сделай сделать напиши удали убери измени замени перепиши реализуй обнови
        поправь dodaj popraw napraw usuń zmień zrób stwórz napisz přidej oprav udělej vytvoř uprav
        ekle düzelt yap oluştur değiştir sil kaldır yaz güncelle tambahkan tambah perbaiki buat
        buatkan ubah hapus ganti thêm sửa tạo xóa 改 修 添 加 删 创 建 写 增 换 移 更 変 追 削
        直""",
    "TELL": """explica explícame explicame explicar dime resumen explique expliquer erkläre erklär
        spiega spiegami объясни расскажи опиши подскажи покажи wyjaśnij vysvětli açıkla anlat
        jelaskan 释 诉 説 教""",
    "STUDY": """analiza analizar revisa revisar auditoría analise analisa analisar analyser
        analysiere prüfe analizza проанализируй изучи проверь przeanalizuj incele analisis 析""",
    "WH": """qué cómo como dónde donde cuál cual cuáles cuántos quién porque onde qual quais
        quanto quem quoi quel quelle quels quelles pourquoi où combien est-ce qu'est-ce wie warum
        wieso wo welche welcher welches cosa perché dove quale wat hoe waarom waar что как почему
        зачем где какой какая какие сколько кто co jak dlaczego gdzie czy proč kde nedir nasıl
        neden nerede hangi mı apa apakah bagaimana kenapa mengapa gì sao 什 怎 哪 何 吗 呢 否 뭐
        왜""",
    "MODAL": """puedes puede podés podes podrías pode consegue peux-tu peux pouvez-vous kannst
        puoi можешь можно możesz můžeš bisa""",
    "MUST": """quiero necesito debe quero preciso deve veux voudrais faut doit möchte soll muss
        voglio нужно надо хочу должен chcę chci potřebuju istiyorum ingin harus""",
}
WORD_CLASS = {
    word: name
    for classes in (_IN_OTHER_LANGUAGES, _CLASSES)
    for name, words in classes.items()
    for word in words.split()
}

_FILLERS = """ok okay now also please pls plz and then so but actually hey hi hmm oh oops well just
    great good nice cool thanks perfect alright right yes yeah no nope nah wait next finally maybe
    btw first sorry kindly"""
FILLERS = frozenset(_FILLERS.split())
"""Words that may open a sentence without bearing on what it asks."""
