"""The owner's dialog for sharing a study, or one of its frozen models."""

import streamlit as st

from engine.studies import Study, access
from engine.studies.access import Grant
from pages.server import sign_in
from pages.state import door


@door.dialog("Share this study", width="medium")
def sharing(study: Study) -> None:
    # Imported here to keep the models' libraries off the first screen.
    from engine.studies import frozen_versions

    owner = sign_in.current().person
    # The choice that gives away least comes first.
    frozen = {version.id: f"Bedside use only: {version.name}" for version in frozen_versions(study)}
    uses = frozen | {"": "Edit the whole study"}
    st.text(study.recipe.name)
    with st.form("share", border=False):
        email = st.text_input("Colleague's work email").strip().lower()
        use = st.selectbox("What they may do", list(uses), format_func=uses.__getitem__)
        st.caption(
            "An editor sees every patient's data, and can change, run and export the study. Bedside use "
            "gives the form and the risk of one frozen model, and nothing else."
            + ("" if frozen else " To offer it, first freeze a model on the Patient screen.")
        )
        if st.form_submit_button("Give access", type="primary"):
            if email == owner():
                st.info("You own this study already.")
            elif sign_in.allowed(email):
                access.share(owner, study, Grant(person=email, version=use or None))
            else:
                st.error(
                    "That address cannot sign in here. Check it, or ask for it to be added to this server."
                )
    grants = access.grants(study)
    st.markdown("**Shared with**" if grants else "Only you can open this study.")
    for grant in grants:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.text(
                f"{grant.person}\n{uses.get(grant.version or '', 'A model that is gone')}", width="stretch"
            )
            st.button(
                "Stop sharing", key=f"unshare-{grant}", on_click=access.unshare, args=(owner, study, grant)
            )
