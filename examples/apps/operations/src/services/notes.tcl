# A notes application. Ctrl+N starts a note; Ctrl+S saves it to the file named on the command line.
set path [lindex $argv 0]

proc new_note {} {
    .title delete 0 end
    .body delete 1.0 end
    focus -force .title
    wm title . "Notes: new"
}

proc save_note {} {
    set file [open "$::path.partial" w]
    fconfigure $file -encoding utf-8
    puts -nonewline $file "[.title get]\n\n[.body get 1.0 end]"
    close $file
    file rename -force "$::path.partial" $::path
    wm title . "Notes: saved"
}

pack [label .hint -text "Ctrl+N: new note    Ctrl+S: save"] [entry .title] -fill x -padx 8 -pady 4
pack [text .body -wrap word] -fill both -expand yes -padx 8 -pady 8
wm geometry . 480x320+0+0
bind . <Control-n> new_note
bind . <Control-s> save_note
new_note
update
puts ready
flush stdout
